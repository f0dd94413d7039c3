//! A Postgres of Standin's own, for those who name no database. It listens on a unix socket only.

use std::{
    cmp::Reverse,
    fs::{self, DirBuilder, File},
    io,
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::{self, fs::DirBuilderExt, process::CommandExt},
    },
    path::{self, Path, PathBuf},
    process::{Command, Output, Stdio},
    sync::Mutex,
};

use etcetera::BaseStrategy;
use nix::{
    fcntl::{self, OFlag},
    sys::stat::Mode,
    unistd::{Uid, User},
};
use sqlx::{AssertSqlSafe, ConnectOptions, postgres::PgConnectOptions};

use crate::StoreError;

const ROLE: &str = "standin";
const PORT: u16 = 5432;
/// Debian keeps each major version's programs here, off the PATH.
const DEBIAN_VERSIONS: &str = "/usr/lib/postgresql";
/// A socket's path may have 107 bytes, and Postgres names its socket `.s.PGSQL.5432`.
const MAX_SOCKET_FOLDER_BYTES: usize = 93;

/// Descriptors through which connections reach a socket whose real path is too long.
static SHORTCUTS: Mutex<Vec<File>> = Mutex::new(Vec::new());

pub struct PrivatePostgres {
    folder: PathBuf,
}

impl PrivatePostgres {
    pub fn at(home: Option<&Path>) -> Result<Self, StoreError> {
        let home = match home {
            Some(home) => path::absolute(home),
            None => {
                etcetera::choose_base_strategy().map(|base| base.data_dir().join("standin")).map_err(io::Error::other)
            }
        };
        let home = home.map_err(|cause| StoreError::Private { folder: "~".into(), cause: cause.to_string() })?;
        Ok(Self { folder: home.join("postgres") })
    }

    /// The folder that holds the socket, as `psql --host` takes it.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Starts the server and creates the database, as far as that is still to do.
    pub async fn database(&self, name: &str) -> Result<PgConnectOptions, StoreError> {
        let _turn = self.take_turn().map_err(|cause| self.failure(cause))?;
        let programs = self.programs()?;
        let socket_folder = self.start(&programs).and_then(|()| self.socket_folder()).map_err(|e| self.failure(e))?;
        let server = PgConnectOptions::new_without_pgpass().socket(socket_folder).port(PORT).username(ROLE);
        let server = server.ssl_mode(sqlx::postgres::PgSslMode::Disable);
        let mut connection = server.clone().database("postgres").connect().await?;
        let known = sqlx::query("SELECT FROM pg_database WHERE datname = $1").bind(name);
        if known.fetch_optional(&mut connection).await?.is_none() {
            let create = format!("CREATE DATABASE \"{}\"", name.replace('"', "\"\""));
            sqlx::raw_sql(AssertSqlSafe(create)).execute(&mut connection).await?;
        }
        Ok(server.database(name))
    }

    /// Says whether it was running.
    pub fn stop(&self) -> Result<bool, StoreError> {
        if !self.folder.join("data").exists() {
            return Ok(false);
        }
        let programs = self.programs()?;
        let stop = || {
            let _turn = self.take_turn()?;
            let runner = Runner::new(&programs, &self.folder)?;
            let running = runner.is_running()?;
            if running {
                runner.run("pg_ctl", &["stop", "--mode=fast", "--pgdata", &runner.path("data")])?;
            }
            Ok(running)
        };
        stop().map_err(|cause| self.failure(cause))
    }

    /// Keeps two commands from setting up the server at once, until the file is dropped.
    fn take_turn(&self) -> io::Result<File> {
        fs::create_dir_all(self.folder.parent().unwrap_or(&self.folder))?;
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        let lock = File::create(self.folder.with_extension("lock"))?;
        lock.lock()?;
        Ok(lock)
    }

    fn start(&self, programs: &Path) -> io::Result<()> {
        let runner = Runner::new(programs, &self.folder)?;
        if !self.folder.join("data").exists() {
            tracing::info!("Creating a private Postgres in {}", self.folder.display());
            // Made aside, so that an interrupted start leaves nothing that looks like a database.
            let unfinished = self.folder.join("unfinished");
            if unfinished.exists() {
                fs::remove_dir_all(&unfinished)?;
            }
            let settings = ["--auth=trust", "--encoding=UTF8", "--no-locale", "--username", ROLE];
            runner.run("initdb", &[&settings[..], &["--pgdata", &runner.path("unfinished")]].concat())?;
            fs::rename(unfinished, self.folder.join("data"))?;
        }
        if !runner.is_running()? {
            let socket = runner.path("");
            let settings = format!("-h '' -k {socket} -p {PORT} -c shared_buffers=512MB -c max_wal_size=4GB");
            let (data, log) = (runner.path("data"), runner.path("log"));
            let started = runner.run("pg_ctl", &["start", "-t", "600", "-D", &data, "-l", &log, "-o", &settings]);
            started.map_err(|cause| io::Error::other(format!("{cause} (the file `log` there says more)")))?;
        }
        Ok(())
    }

    fn socket_folder(&self) -> io::Result<PathBuf> {
        if self.folder.as_os_str().len() <= MAX_SOCKET_FOLDER_BYTES {
            return Ok(self.folder.clone());
        }
        let shortcut = File::open(&self.folder)?;
        let path = format!("/proc/self/fd/{}", shortcut.as_raw_fd());
        SHORTCUTS.lock().expect("pushing does not panic").push(shortcut);
        Ok(path.into())
    }

    /// The folder of Postgres programs that fits the stored data, or the newest if there is none yet.
    fn programs(&self) -> Result<PathBuf, StoreError> {
        let on_path = which::which("initdb").ok().and_then(|initdb| Some(initdb.canonicalize().ok()?.parent()?.into()));
        let debian =
            fs::read_dir(DEBIAN_VERSIONS).into_iter().flatten().flatten().map(|entry| entry.path().join("bin"));
        let mut installed: Vec<_> = debian.chain(on_path).filter_map(|bin| Some((major_version(&bin)?, bin))).collect();
        installed.sort_by_key(|&(major, _)| Reverse(major));
        let (newest, newest_programs) = installed.first().cloned().ok_or(StoreError::PostgresMissing)?;
        let data = self.folder.join("data");
        let Ok(stored) = fs::read_to_string(data.join("PG_VERSION")) else { return Ok(newest_programs) };
        let stored = stored.trim().to_owned();
        let fitting = installed.into_iter().find(|(major, _)| major.to_string() == stored).map(|(_, bin)| bin);
        fitting.ok_or(StoreError::OtherPostgresVersion { data, stored, installed: newest.to_string() })
    }

    fn failure(&self, cause: io::Error) -> StoreError {
        StoreError::Private { folder: self.folder.clone(), cause: cause.to_string() }
    }
}

fn major_version(programs: &Path) -> Option<u32> {
    let banner = Command::new(programs.join("pg_ctl")).arg("--version").output().ok()?.stdout;
    String::from_utf8_lossy(&banner).split(|c: char| !c.is_ascii_digit()).find_map(|digits| digits.parse().ok())
}

/// Runs Postgres programs on the private folder.
///
/// Postgres refuses to run as root, and another user cannot pass through root's home. So the programs inherit an open
/// descriptor of the folder and reach it through `/proc`, which also keeps spaces out of their arguments.
struct Runner<'a> {
    programs: &'a Path,
    folder: OwnedFd,
    user: Option<User>,
}

impl<'a> Runner<'a> {
    fn new(programs: &'a Path, folder: &Path) -> io::Result<Self> {
        let mut user = None;
        if Uid::effective().is_root() {
            let other = User::from_name("postgres")?.or(User::from_name("nobody")?);
            let other = other.ok_or_else(|| io::Error::other("Postgres refuses root, and no other user exists"))?;
            unix::fs::chown(folder, Some(other.uid.as_raw()), Some(other.gid.as_raw()))?;
            user = Some(other);
        }
        Ok(Self { programs, folder: fcntl::open(folder, OFlag::O_DIRECTORY, Mode::empty())?, user })
    }

    fn path(&self, name: &str) -> String {
        format!("/proc/self/fd/{}/{name}", self.folder.as_raw_fd())
    }

    fn is_running(&self) -> io::Result<bool> {
        Ok(self.output("pg_ctl", &["status", "--pgdata", &self.path("data")])?.status.success())
    }

    fn run(&self, program: &str, arguments: &[&str]) -> io::Result<()> {
        let output = self.output(program, arguments)?;
        let complaint = || format!("{program} failed: {}", String::from_utf8_lossy(&output.stderr).trim());
        if output.status.success() { Ok(()) } else { Err(io::Error::other(complaint())) }
    }

    fn output(&self, program: &str, arguments: &[&str]) -> io::Result<Output> {
        let mut command = Command::new(self.programs.join(program));
        // The server outlives this command, and has no use for the keys in our environment.
        command.args(arguments).env_clear().current_dir("/").stdin(Stdio::null());
        if let Some(user) = &self.user {
            command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
        }
        command.output()
    }
}
