//! The functions of `nvrtc.h`.
#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_int, c_void};
use std::mem::ManuallyDrop;
use std::path::Path;
use std::ptr;

type Program = *mut c_void;
type Strings = *const *const c_char;
type GetSize = unsafe extern "C" fn(Program, *mut usize) -> c_int;
type GetBytes = unsafe extern "C" fn(Program, *mut u8) -> c_int;

/// A loaded NVRTC, which is never unloaded.
#[derive(Debug)]
pub(super) struct Library {
    pub version: (c_int, c_int),
    /// Such as 90.
    pub architectures: Vec<c_int>,
    create:
        unsafe extern "C" fn(*mut Program, *const c_char, *const c_char, c_int, Strings, Strings) -> c_int,
    compile: unsafe extern "C" fn(Program, c_int, Strings) -> c_int,
    cubin: (GetSize, GetBytes),
    log: (GetSize, GetBytes),
    destroy: unsafe extern "C" fn(*mut Program) -> c_int,
}

impl Library {
    pub fn open(file: &Path) -> Result<Library, libloading::Error> {
        type GetVersion = unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int;
        type GetNumbers = unsafe extern "C" fn(*mut c_int) -> c_int;
        // SAFETY: the file is NVRTC, by its name or by the user's word, and the types are those of its header. It
        // stays loaded, so the pointers stay valid. The list has the length that NVRTC asks for.
        unsafe {
            let nvrtc = ManuallyDrop::new(libloading::Library::new(file)?);
            let (mut major, mut minor, mut count) = (0, 0, 0);
            nvrtc.get::<GetVersion>("nvrtcVersion")?(&mut major, &mut minor);
            // NVRTC opens this one by name, which succeeds outside the loader's path only if it is already loaded.
            let builtins = file.with_file_name(format!("libnvrtc-builtins.so.{major}.{minor}"));
            std::mem::forget(libloading::Library::new(&builtins));

            nvrtc.get::<GetNumbers>("nvrtcGetNumSupportedArchs")?(&mut count);
            let mut architectures = vec![0; count.max(0) as usize];
            nvrtc.get::<GetNumbers>("nvrtcGetSupportedArchs")?(architectures.as_mut_ptr());
            Ok(Library {
                version: (major, minor),
                architectures,
                create: *nvrtc.get("nvrtcCreateProgram")?,
                compile: *nvrtc.get("nvrtcCompileProgram")?,
                cubin: (*nvrtc.get("nvrtcGetCUBINSize")?, *nvrtc.get("nvrtcGetCUBIN")?),
                log: (*nvrtc.get("nvrtcGetProgramLogSize")?, *nvrtc.get("nvrtcGetProgramLog")?),
                destroy: *nvrtc.get("nvrtcDestroyProgram")?,
            })
        }
    }

    /// A CUBIN, or else the log. Threads may call it at the same time.
    pub fn compile(&self, source: &str, options: &[String]) -> Result<Vec<u8>, String> {
        let terminated = |text: &str| CString::new(text).map_err(|error| error.to_string());
        let source = terminated(source)?;
        let options = options.iter().map(|option| terminated(option)).collect::<Result<Vec<_>, _>>()?;
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();

        // SAFETY: every string outlives the program, which only this thread uses, and each output buffer has the
        // size that NVRTC asks for.
        let (status, bytes) = unsafe {
            let (mut program, name) = (ptr::null_mut(), c"kernel.cu".as_ptr());
            let created = (self.create)(&mut program, source.as_ptr(), name, 0, ptr::null(), ptr::null());
            if created != 0 {
                return Err(format!("nvrtcCreateProgram failed with status {created}"));
            }
            let status = (self.compile)(program, options.len() as c_int, options.as_ptr());
            let (get_size, get_bytes) = if status == 0 { self.cubin } else { self.log };
            let mut size = 0;
            let has_size = get_size(program, &mut size) == 0 && size > 0;
            let mut bytes = vec![0; size];
            let has_bytes = has_size && get_bytes(program, bytes.as_mut_ptr()) == 0;
            (self.destroy)(&mut program);
            (status, has_bytes.then_some(bytes))
        };
        match bytes {
            Some(cubin) if status == 0 => Ok(cubin),
            Some(log) if log.len() > 1 => Err(String::from_utf8_lossy(&log).trim_end_matches('\0').into()),
            _ => Err(format!("it gave no output, and status {status}")),
        }
    }
}
