//! The driver's answers as errors.

use cust::error::CudaResult;

use crate::Error;

pub(super) trait Doing<T> {
    fn doing(self, action: &'static str) -> Result<T, Error>;
}

impl<T> Doing<T> for CudaResult<T> {
    fn doing(self, action: &'static str) -> Result<T, Error> {
        // cust's `Display` asks the driver for the text, and fails if the driver does.
        self.map_err(|error| Error::Cuda { action, cause: format!("{error:?}") })
    }
}

impl Doing<()> for cust::sys::CUresult {
    fn doing(self, action: &'static str) -> Result<(), Error> {
        match self {
            Self::CUDA_SUCCESS => Ok(()),
            failure => Err(Error::Cuda { action, cause: format!("{failure:?}") }),
        }
    }
}
