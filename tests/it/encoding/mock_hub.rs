//! A hub on a local port that serves the tiny model, and hands its weights over from a second host.

use std::collections::VecDeque;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};

use hub::{is_weights, sha256};
use serde_json::json;

use super::fixtures::{files_in, fixture};

pub struct MockHub {
    pub endpoint: String,
    state: Arc<Mutex<State>>,
}

pub struct State {
    pub commit: String,
    /// The model that it serves.
    pub folder: PathBuf,
    pub weights: Weights,
    /// What goes wrong with the next requests for weights, in turn.
    pub mishaps: VecDeque<Mishap>,
    /// Whether any token is refused, as one that has expired is.
    pub refuses_tokens: bool,
    pub requests: Vec<Request>,
}

/// How the weights are served.
pub enum Weights {
    Whole,
    Altered,
}

pub enum Mishap {
    /// A status, and its headers.
    Status(u16, &'static str),
    CutShort,
    /// The whole file is sent, whatever part was asked for.
    NoRanges,
}

#[derive(Debug, Default)]
pub struct Request {
    pub path: String,
    pub token: Option<String>,
    pub from_byte: usize,
}

impl MockHub {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let state = Arc::new(Mutex::new(State {
            commit: "a".repeat(40),
            folder: fixture("qwen3-tiny"),
            weights: Weights::Whole,
            mishaps: VecDeque::new(),
            refuses_tokens: false,
            requests: Vec::new(),
        }));
        let shared = Arc::clone(&state);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let request = read_request(&stream);
                let mut state = shared.lock().unwrap();
                let answer = state.answer(&request, port);
                state.requests.push(request);
                let _ = (&stream).write_all(&answer);
            }
        });
        Self {
            endpoint: format!("http://127.0.0.1:{port}"),
            state,
        }
    }

    /// Makes this the command's hub, with its models kept in `home`.
    pub fn serve<'a>(&self, command: &'a mut Command, home: &Path) -> &'a mut Command {
        command
            .env("HF_ENDPOINT", &self.endpoint)
            .env("HF_HOME", home)
            .env("HF_TOKEN", "made-up")
            .env("no_proxy", "*")
            .env_remove("SENTENCE_TRANSFORMERS_HOME")
            .env_remove("HF_HUB_DISABLE_IMPLICIT_TOKEN")
            .env_remove("HF_HUB_CACHE")
            .env_remove("HF_HUB_OFFLINE")
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.state().requests)
    }
}

fn read_request(stream: &TcpStream) -> Request {
    let mut request = Request::default();
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    for line in lines.take_while(|line| !line.is_empty()) {
        let words: Vec<&str> = line.split(' ').collect();
        match words[0].to_lowercase().as_str() {
            "get" => request.path = words[1].into(),
            "authorization:" => request.token = Some(words[2].into()),
            "range:" => {
                request.from_byte = words[1]
                    .trim_matches(|c: char| !c.is_ascii_digit())
                    .parse()
                    .unwrap()
            }
            _ => {}
        }
    }
    request
}

impl State {
    fn answer(&mut self, request: &Request, port: u16) -> Vec<u8> {
        let content = |file: &str| fs::read(self.folder.join(file)).unwrap();
        let tree = format!("/api/models/org/tiny/tree/{}?recursive=true", self.commit);
        let page = |weights: bool| {
            let files = files_in(&self.folder).into_keys();
            let entries = files
                .filter(|file| is_weights(file) == weights)
                .map(|file| {
                    let lfs = weights.then(|| json!({"oid": sha256(&content(&file)[..]).unwrap()}));
                    json!({"path": file, "lfs": lfs})
                });
            serde_json::to_vec(&entries.collect::<Vec<_>>()).unwrap()
        };
        let path = request.path.as_str();
        if self.refuses_tokens && request.token.is_some() {
            response(401, "", b"")
        } else if path == "/api/models/org/tiny/revision/main" {
            response(200, "", json!({"sha": self.commit}).to_string().as_bytes())
        } else if path == tree {
            let link = format!("Link: <http://127.0.0.1:{port}{tree}&cursor=2>; rel=\"next\"\r\n");
            response(200, &link, &page(false))
        } else if path == format!("{tree}&cursor=2") {
            response(200, "", &page(true))
        } else if let Some(file) = path.strip_prefix(&format!("/org/tiny/resolve/{}/", self.commit))
        {
            if is_weights(file) {
                // This same address, spelled as another host.
                response(
                    302,
                    &format!("Location: http://127.1:{port}/storage/{file}\r\n"),
                    b"",
                )
            } else {
                response(200, "", &content(file))
            }
        } else if let Some(file) = path.strip_prefix("/storage/") {
            let mishap = self.mishaps.pop_front();
            let start = match mishap {
                Some(Mishap::Status(status, headers)) => return response(status, headers, b""),
                Some(Mishap::NoRanges) => 0,
                _ => request.from_byte,
            };
            let mut answer = response(
                if start > 0 { 206 } else { 200 },
                "",
                &content(file)[start..],
            );
            match (mishap, &self.weights) {
                (Some(Mishap::CutShort), _) => answer.truncate(answer.len() - 1000),
                (_, Weights::Altered) => *answer.last_mut().unwrap() ^= 1,
                (_, Weights::Whole) => {}
            }
            answer
        } else {
            response(404, "", b"")
        }
    }
}

fn response(status: u16, headers: &str, body: &[u8]) -> Vec<u8> {
    let length = body.len();
    let head = format!(
        "HTTP/1.1 {status} -\r\nConnection: close\r\nContent-Length: {length}\r\n{headers}\r\n"
    );
    [head.as_bytes(), body].concat()
}
