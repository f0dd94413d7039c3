//! Where tensors live, and how the process is set up for them.

use anyhow::{Result, bail};
use serde::Serialize;
use tch::{Cuda, Device};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, clap::ValueEnum)]
pub enum DeviceChoice {
    /// CUDA if it is there
    #[default]
    Auto,
    Cpu,
    Cuda,
}

impl DeviceChoice {
    pub fn open(self) -> Result<Device> {
        keep_freed_memory();
        match self {
            Self::Cpu => Ok(Device::Cpu),
            _ if load_cuda() => Ok(Device::Cuda(0)),
            Self::Auto => Ok(Device::Cpu),
            Self::Cuda => bail!(
                "--device cuda needs an NVIDIA GPU and a CUDA build of libtorch 2.11, and one of them is missing. \
                 Put that build's lib folder on LD_LIBRARY_PATH, or use --device cpu"
            ),
        }
    }
}

/// The linker drops `libtorch_cuda`, since nothing calls it by name. It registers its kernels when it is loaded.
#[allow(unsafe_code)]
fn load_cuda() -> bool {
    // SAFETY: the library's initialisers are libtorch's own, and it is never unloaded.
    let library = unsafe { libloading::Library::new("libtorch_cuda.so") };
    library.map(std::mem::forget).is_ok() && Cuda::is_available()
}

/// By default glibc hands each large tensor back to the kernel, and the next step pays to fault it in again.
#[allow(unsafe_code)]
fn keep_freed_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: mallopt only sets the allocator's thresholds.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 256 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 1 << 30);
    }
}
