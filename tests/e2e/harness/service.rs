use std::{
    fs::File,
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use ureq::{
    Agent,
    http::{HeaderMap, Request},
};

use super::Site;

/// A running service, killed without warning when it is dropped.
pub struct Service {
    pub url: String,
    pub process: Child,
    agent: Agent,
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Reply {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|_| panic!("not JSON ({}): {}", self.status, self.text))
    }

    #[track_caller]
    pub fn ok(&self) -> Value {
        assert_eq!(self.status, 200, "{}", self.text);
        self.json()
    }

    #[track_caller]
    pub fn is_error(&self, status: u16, code: &str, part_of_message: &str) {
        let error = &self.json()["error"];
        assert_eq!((self.status, error["code"].as_str()), (status, Some(code)), "{}", self.text);
        assert!(error["message"].as_str().unwrap().contains(part_of_message), "{}", self.text);
    }
}

pub fn encoded(id: &str) -> String {
    utf8_percent_encode(id, NON_ALPHANUMERIC).to_string()
}

pub fn ids(list: &Value) -> Vec<String> {
    list.as_array().unwrap().iter().map(|entry| entry["product_id"].as_str().unwrap().to_owned()).collect()
}

impl Site {
    pub fn serve(&self) -> Service {
        self.start(&mut self.command(&["serve"]))
    }

    /// Starts a command that ends up serving. Its log goes to the file `log`.
    pub fn start(&self, command: &mut Command) -> Service {
        let log = File::options().create(true).append(true).open(self.path("log")).unwrap();
        let mut process =
            command.env("STANDIN_LISTEN", "127.0.0.1:0").stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let url = lines.find_map(|line| Some(line.strip_prefix("Serving ")?.rsplit(' ').next()?.to_owned()));
        let url = url.unwrap_or_else(|| panic!("it did not start:\n{}", self.read("log")));
        Service { url, process, agent: Agent::config_builder().http_status_as_error(false).proxy(None).build().into() }
    }
}

impl Service {
    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> Reply {
        let request = headers.iter().fold(Request::builder(), |request, (name, value)| request.header(*name, *value));
        let mut response =
            self.agent.run(request.method(method).uri(format!("{}{path}", self.url)).body(body).unwrap()).unwrap();
        Reply {
            status: response.status().as_u16(),
            text: response.body_mut().read_to_string().unwrap(),
            headers: response.headers().clone(),
        }
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, &[], "")
    }

    pub fn post(&self, path: &str, body: Value) -> Reply {
        self.send("POST", path, &[], &body.to_string())
    }

    pub fn delete(&self, path: &str) -> Reply {
        self.send("DELETE", path, &[], "")
    }

    /// `filters` is a query string.
    #[track_caller]
    pub fn substitutes(&self, id: &str, filters: &str) -> Vec<String> {
        ids(&self.get(&format!("/substitutes/{}?{filters}", encoded(id))).ok()["substitutes"])
    }

    #[track_caller]
    pub fn probability(&self, user_id: &str, product_id: &str) -> f64 {
        self.get(&format!("/score?user_id={}&product_id={}", encoded(user_id), encoded(product_id))).ok()["probability"]
            .as_f64()
            .unwrap()
    }

    /// A field of `/readyz`, or null.
    pub fn state(&self, field: &str) -> Value {
        self.get("/readyz").json()[field].clone()
    }

    pub fn metric(&self, series: &str) -> f64 {
        let metrics = self.get("/metrics").text;
        let value = metrics.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok());
        value.unwrap_or_else(|| panic!("{series} is not in:\n{metrics}"))
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.process.id() as i32), signal).unwrap();
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}
