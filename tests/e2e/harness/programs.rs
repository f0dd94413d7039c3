//! The programs under test.

use std::{env, path::PathBuf, process::Command, sync::LazyLock};

/// Cargo does not build another package's binaries for a test, so they are built here, lest stale ones be tested.
pub static STANDIN: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = env::current_exe().unwrap().ancestors().nth(2).unwrap().to_owned();
    let profile = folder.file_name().unwrap().to_str().unwrap().replace("debug", "dev");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--quiet", "--workspace", "--bins", "--profile", &profile, "--target-dir"]);
    cargo.arg(folder.parent().unwrap()).current_dir(env!("CARGO_MANIFEST_DIR"));
    // Build scripts that watch these would run again.
    for (name, _) in
        env::vars().filter(|(name, _)| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
    {
        cargo.env_remove(name);
    }
    assert!(cargo.status().unwrap().success(), "the programs do not build. `./dev test` fetches what they need");
    folder.join("standin")
});
