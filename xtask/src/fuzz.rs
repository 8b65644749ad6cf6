use xshell::{Shell, cmd};

/// Coverage for libFuzzer on a stable compiler, with overflow checks on.
const RUSTFLAGS: &str = "-Cpasses=sancov-module -Cdebug-assertions -Cllvm-args=-sanitizer-coverage-level=4 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-trace-compares";

/// Inputs that it finds, and any that crash, are kept under `target/fuzz`.
pub fn run(sh: &Shell, target: &str, seconds: u32) -> anyhow::Result<()> {
    let base = crate::target_dir().join("fuzz");
    // Naming the target keeps the flags away from build scripts.
    let host = cmd!(sh, "rustc --print host-tuple").read()?;
    cmd!(sh, "cargo build --release --package recanon-fuzz --target {host} --target-dir {base}")
        .env("RUSTFLAGS", RUSTFLAGS)
        .env("CARGO_PROFILE_RELEASE_LTO", "off")
        .run()?;
    let (fuzzer, found) = (base.join(host).join("release").join(target), sh.create_dir(base.join(target))?);
    let limits = [format!("-max_total_time={seconds}"), "-timeout=5".into(), "-max_len=8192".into()];
    cmd!(
        sh,
        "{fuzzer} {limits...} -dict=fuzz/words.dict -artifact_prefix={base}/ {found} fuzz/seeds/{target}"
    )
    .run()?;
    Ok(())
}
