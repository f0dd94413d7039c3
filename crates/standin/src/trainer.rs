//! Runs `standin-train`, the only program that links libtorch.

use std::{env, ffi::OsString, io, os::unix::process::CommandExt, process::Command};

use anyhow::{Result, anyhow, bail};
use standin_cli::{EXIT_NOT_ACTIVATED, LOG_FORMAT_VARIABLE};

use crate::Context;

const PROGRAM: &str = "standin-train";

pub fn replace_this_process(context: &Context, arguments: Vec<OsString>) -> Result<()> {
    Err(cannot_run(command(context, arguments).exec()))
}

/// A model that fails its checks is no reason to stop: the trainer has said why, and an earlier one may serve.
pub fn train(context: &Context, arguments: Vec<OsString>) -> Result<()> {
    let status = command(context, arguments).status().map_err(cannot_run)?;
    if !status.success() && status.code() != Some(EXIT_NOT_ACTIVATED.into()) {
        bail!("the training failed ({status}). The import is stored; `standin train` tries again");
    }
    Ok(())
}

fn command(context: &Context, arguments: Vec<OsString>) -> Command {
    let beside_us = env::current_exe().map(|own| own.with_file_name(PROGRAM)).ok().filter(|path| path.is_file());
    let mut command = Command::new(beside_us.unwrap_or(PROGRAM.into()));
    let flags = [("--json", context.json), ("--sample", context.database.sample)];
    command.args(arguments).args(flags.into_iter().filter(|&(_, set)| set).map(|(flag, _)| flag));
    // OpenMP's idle threads spin for long by default, which makes training several times slower on a busy machine.
    if env::var_os("OMP_WAIT_POLICY").or(env::var_os("GOMP_SPINCOUNT")).is_none() {
        command.env("GOMP_SPINCOUNT", "2000");
    }
    command.env(LOG_FORMAT_VARIABLE, <&str>::from(context.log.log_format));
    // Not as arguments, which every user of the machine can see.
    command.envs(context.database.database_url.iter().map(|url| ("DATABASE_URL", url)));
    command.envs(context.database.home.iter().map(|home| ("STANDIN_HOME", home)));
    command
}

fn cannot_run(cause: io::Error) -> anyhow::Error {
    anyhow!("cannot run {PROGRAM}: {cause}. It belongs beside `standin` or on the PATH")
}
