//! Finding a GPU that is new enough.

use cust::device::{Device, DeviceAttribute};
use cust::error::CudaError;
use cust::{CudaApiVersion, CudaFlags};

use super::status::Doing;
use crate::Error;

const OLDEST_DRIVER: i32 = 12;
const OLDEST_GPU: (i32, i32) = (7, 5);

pub(super) fn find_device(ordinal: u32) -> Result<Device, Error> {
    let unusable = |reason: String| Error::NoGpu { reason };
    cust::init(CudaFlags::empty()).map_err(|error| match error {
        CudaError::NoDevice => unusable("no NVIDIA driver or device was found".into()),
        _ => unusable(format!("the NVIDIA driver did not start ({error:?})")),
    })?;
    let driver = CudaApiVersion::get().doing("read the driver's version")?.major();
    if driver < OLDEST_DRIVER {
        return Err(unusable(format!("the driver is for CUDA {driver}; {OLDEST_DRIVER} or later is needed")));
    }
    let device = Device::get_device(ordinal).map_err(|_| unusable(format!("there is no GPU {ordinal}")))?;
    let attribute = |name| device.get_attribute(name).doing("read the GPU's compute capability");
    let major = attribute(DeviceAttribute::ComputeCapabilityMajor)?;
    let minor = attribute(DeviceAttribute::ComputeCapabilityMinor)?;
    if (major, minor) < OLDEST_GPU {
        let (least_major, least_minor) = OLDEST_GPU;
        return Err(unusable(format!(
            "GPU {ordinal} is sm_{major}{minor}; sm_{least_major}{least_minor} or later is needed"
        )));
    }
    Ok(device)
}
