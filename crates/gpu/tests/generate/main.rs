//! The public API, on the CPU and, with `--ignored`, on a GPU.

/// Makes two tests of each function that takes an engine.
macro_rules! on_both_devices {
    ($($check:ident),* $(,)?) => {
        mod cpu {
            $(#[test]
            fn $check() {
                super::$check(recanon_gpu::Engine::cpu());
            })*
        }

        mod cuda {
            $(#[test]
            #[ignore = "needs a GPU"]
            fn $check() {
                super::$check(recanon_gpu::Engine::cuda(0).unwrap());
            })*
        }
    };
}

mod distributions;
mod layouts;
mod pinned;
mod statistics;
mod streaming;
mod support;
mod twins;
