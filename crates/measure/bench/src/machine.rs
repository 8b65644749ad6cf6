//! What a sweep records of the hardware. Nothing here changes a setting.

use std::process::Command;

use recanon_gpu::Gpu;
use serde_json::{Map, Value};
use sysinfo::{CpuRefreshKind, RefreshKind, System};

pub(crate) fn of_cpu() -> Map<String, Value> {
    let system = System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
    let brand = system.cpus().first().map(|cpu| cpu.brand().trim()).filter(|brand| !brand.is_empty());
    Map::from_iter([("name".into(), brand.unwrap_or("CPU").into())])
}

pub(crate) fn of_gpu(gpu: &Gpu) -> Map<String, Value> {
    Map::from_iter([
        ("name".into(), gpu.name().into()),
        ("peak_bandwidth".into(), gpu.peak_bandwidth().into()),
    ])
}

/// The driver's version and the clocks as they are now; nothing without `nvidia-smi`.
pub(crate) fn state_of_gpu(bus_id: &str) -> Map<String, Value> {
    let query = "--query-gpu=driver_version,clocks.sm,clocks.max.sm,clocks.mem";
    let asked =
        Command::new("nvidia-smi").args([query, "--format=csv,noheader,nounits", "--id", bus_id]).output();
    let Some(output) = asked.ok().filter(|output| output.status.success()) else { return Map::new() };
    let text = String::from_utf8_lossy(&output.stdout);
    let mut fields = text.split(',').map(str::trim);
    let driver = ("driver", fields.next().into());
    let clocks = fields.map(|field| field.parse::<u32>().ok().into());
    let clocks = ["sm_clock_mhz", "max_sm_clock_mhz", "memory_clock_mhz"].into_iter().zip(clocks);
    std::iter::once(driver).chain(clocks).map(|(key, value)| (key.into(), value)).collect()
}
