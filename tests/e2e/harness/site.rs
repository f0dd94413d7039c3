use std::{
    env, fs,
    path::{Path, PathBuf},
    process::{Command, Output},
    sync::LazyLock,
};

use serde_json::Value;
use tempfile::TempDir;

use super::programs::STANDIN;

const SAMPLE_SIZE: [&str; 3] = ["300", "--shoppers", "400"];

/// Both models for the sample shop, trained once and without a database.
pub static SAMPLE_MODELS: LazyLock<PathBuf> = LazyLock::new(|| {
    let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join("sample.models");
    Site::new().ok(&[&["train", "--output", file.to_str().unwrap(), "--synthetic"], &SAMPLE_SIZE[..]].concat());
    file
});

pub fn fixture(name: &str) -> String {
    format!("{}/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))
}

/// A working folder with a private Postgres, which starts when a command first needs it.
pub struct Site {
    folder: TempDir,
}

pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    /// Both streams.
    pub text: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
        let text = format!("{stdout}{}", String::from_utf8_lossy(&output.stderr));
        assert!(!text.contains("panicked"), "{text}");
        Self { code: output.status.code(), stdout, text }
    }
}

impl Ran {
    #[track_caller]
    pub fn says(&self, parts: &[&str]) -> &Self {
        parts.iter().for_each(|part| assert!(self.text.contains(part), "{part:?} is not in:\n{}", self.text));
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("not one JSON object:\n{}", self.text))
    }
}

impl Site {
    pub fn new() -> Self {
        Self { folder: tempfile::Builder::new().prefix("standin test ").tempdir().unwrap() }
    }

    /// The sample shop, imported from the folder `sample`.
    pub fn with_sample() -> Self {
        let site = Self::new();
        site.ok(&[&["sample", "sample", "--products"], &SAMPLE_SIZE[..]].concat());
        site.ok(&["import", "sample"]);
        site
    }

    /// The same, with substitutes as version 1 and links as version 2.
    pub fn with_trained_sample() -> Self {
        let site = Self::with_sample();
        site.publish_sample_models();
        site
    }

    pub fn publish_sample_models(&self) -> Ran {
        self.ok(&["models", "publish", SAMPLE_MODELS.to_str().unwrap()])
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&*STANDIN);
        for (name, _) in env::vars()
            .filter(|(name, _)| name.starts_with("STANDIN_") || ["DATABASE_URL", "RUST_LOG"].contains(&&**name))
        {
            command.env_remove(name);
        }
        command.args(arguments).current_dir(self.folder.path()).env("STANDIN_HOME", self.path("home"));
        // Tests run side by side, and idle OpenMP threads spin.
        command.env("STANDIN_ENCODER", "none").env("OMP_NUM_THREADS", "1");
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> Ran {
        let ran = self.run(arguments);
        assert_eq!(ran.code, Some(0), "{arguments:?}:\n{}", ran.text);
        ran
    }

    #[track_caller]
    pub fn fails(&self, arguments: &[&str]) -> Ran {
        let ran = self.run(arguments);
        assert_eq!(ran.code, Some(1), "{arguments:?}:\n{}", ran.text);
        ran
    }

    #[track_caller]
    pub fn import(&self, name: &str, content: &str) -> Ran {
        self.write(name, content);
        self.ok(&["import", name])
    }

    /// A Postgres client program, pointed at this site's database.
    pub fn client(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env("PGHOST", self.path("home/postgres")).envs([
            ("PGUSER", "standin"),
            ("PGDATABASE", "shop"),
            ("PGPORT", "5432"),
            ("PGTZ", "UTC"),
        ]);
        command
    }

    /// One line for each row, with `|` between its values.
    #[track_caller]
    pub fn sql(&self, query: &str) -> String {
        let ran =
            Ran::from(self.client("psql").args(["-XAtq", "-v", "ON_ERROR_STOP=1", "-c", query]).output().unwrap());
        assert_eq!(ran.code, Some(0), "{}", ran.text);
        ran.stdout.trim_end().to_owned()
    }

    /// Everything stored.
    pub fn dump(&self) -> String {
        let dump = Ran::from(self.client("pg_dump").arg("--data-only").output().unwrap()).stdout;
        assert!(dump.contains("COPY public.products"));
        dump.lines().filter(|line| !line.contains("restrict ")).collect::<Vec<_>>().join("\n")
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.command(&["db", "stop"]).output().ok();
    }
}
