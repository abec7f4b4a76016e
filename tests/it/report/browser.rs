//! The report in headless Chromium, driven through ChromeDriver on loopback.

use super::{PAGE, study};
use crate::support::assert_says;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

struct Browser {
    driver: Child,
    agent: ureq::Agent,
    address: String,
}

impl Browser {
    fn start() -> Self {
        let mut driver = Command::new("chromedriver")
            .arg("--port=0")
            .stdout(Stdio::piped())
            .spawn()
            .expect("chromedriver on PATH");
        let mut lines = BufReader::new(driver.stdout.as_mut().unwrap())
            .lines()
            .map_while(Result::ok);
        let port = lines.find_map(|line| {
            Some(
                line.split_once("successfully on port ")?
                    .1
                    .trim_end_matches('.')
                    .to_owned(),
            )
        });
        let agent = ureq::Agent::config_builder()
            .proxy(None)
            .http_status_as_error(false)
            .build()
            .into();
        let mut browser = Self {
            driver,
            agent,
            address: format!("http://127.0.0.1:{}/session", port.unwrap()),
        };
        let mut flags = vec![
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
        ];
        // SAFETY: `geteuid` takes nothing and cannot fail.
        #[cfg(unix)]
        flags.extend((unsafe { libc::geteuid() } == 0).then_some("--no-sandbox"));
        let wanted = json!({ "goog:chromeOptions": { "args": flags }, "goog:loggingPrefs": { "browser": "ALL", "performance": "ALL" } });
        let session = browser.post("", json!({ "capabilities": { "alwaysMatch": wanted } }));
        browser.address += &format!("/{}", session["sessionId"].as_str().unwrap());
        browser
    }

    fn post(&self, path: &str, body: Value) -> Value {
        let mut response = self
            .agent
            .post(format!("{}{path}", self.address))
            .send(body.to_string())
            .unwrap();
        let text = response
            .body_mut()
            .with_config()
            .limit(u64::MAX)
            .read_to_string()
            .unwrap();
        assert!(response.status().is_success(), "{path}: {text}");
        serde_json::from_str::<Value>(&text).unwrap()["value"].take()
    }

    fn click(&self, selector: &str) {
        let found = self.post(
            "/element",
            json!({ "using": "css selector", "value": selector }),
        );
        let id = found
            .as_object()
            .unwrap()
            .values()
            .next()
            .unwrap()
            .as_str()
            .unwrap();
        self.post(&format!("/element/{id}/click"), json!({}));
    }

    fn value(&self, expression: &str) -> Value {
        self.post(
            "/execute/sync",
            json!({ "script": format!("return {expression}"), "args": [] }),
        )
    }

    fn log(&self, kind: &str) -> Vec<Value> {
        serde_json::from_value(self.post("/se/log", json!({ "type": kind }))).unwrap()
    }

    /// The addresses asked for since the last call.
    fn requests(&self) -> Vec<String> {
        let events = self.log("performance").into_iter().map(|entry| {
            serde_json::from_str::<Value>(entry["message"].as_str().unwrap()).unwrap()
        });
        let sent = events.filter(|event| event["message"]["method"] == "Network.requestWillBeSent");
        sent.map(|event| {
            event["message"]["params"]["request"]["url"]
                .as_str()
                .unwrap()
                .to_owned()
        })
        .collect()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.agent.delete(&self.address).call().ok();
        self.driver.kill().and_then(|()| self.driver.wait()).ok();
    }
}

#[test]
#[ignore = "needs Chromium and ChromeDriver"]
fn a_table_leads_to_its_lineage_with_no_error_and_no_request() {
    let (project, browser) = (study(), Browser::start());
    project.run(&["p.toml"]);
    let address = |path: &str| format!("file://{}", project.path(path).display());
    browser.post("/url", json!({ "url": "about:blank" }));
    browser.requests();
    browser.post("/url", json!({ "url": address(PAGE) }));

    browser.click("#table-models a.lineage");
    let shown = browser.value("document.querySelector(':target').innerText");
    assert_says(
        shown.as_str().unwrap(),
        &["compare_models", "cdm", "responses.csv"],
    );
    assert_eq!(browser.value("(box => box.top >= 0 && box.top < innerHeight)(document.querySelector(':target').getBoundingClientRect())"), true);
    browser.click(":target a[href^='#source']");
    let hash = blake3::hash(project.read("items.csv").as_bytes()).to_string();
    assert_says(
        browser
            .value("document.querySelector(':target').innerText")
            .as_str()
            .unwrap(),
        &["items.csv", &hash],
    );

    assert_says(
        browser
            .value("document.querySelector('#figure-map-fit').textContent")
            .as_str()
            .unwrap(),
        &super::AWKWARD,
    );
    assert_eq!(browser.value("document.scripts.length"), 0);
    let phone = json!({ "width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": false });
    browser.post(
        "/goog/cdp/execute",
        json!({ "cmd": "Emulation.setDeviceMetricsOverride", "params": phone }),
    );
    assert!(
        browser
            .value("document.documentElement.scrollWidth")
            .as_u64()
            .unwrap()
            <= 360
    );
    assert_eq!(browser.log("browser"), [] as [Value; 0]);
    assert_eq!(browser.requests(), [address(PAGE)]);

    for figure in project.files("results/p/report/figures").into_keys() {
        browser.post(
            "/url",
            json!({ "url": address(&format!("results/p/report/figures/{figure}")) }),
        );
        assert_eq!(
            browser
                .value("[document.documentElement.tagName, document.querySelector('parsererror')]"),
            json!(["svg", null]),
            "{figure}"
        );
    }
}
