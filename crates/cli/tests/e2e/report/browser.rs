//! Drives the stack's Chromium through its debugging pipe.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use rocsmith_engine::Program;
use serde_json::{Value, json};

use crate::support::stack;

/// The pipe is descriptors 3 and 4. Chromium's own sandbox cannot start inside ours.
/// Debian's wrapper in /usr/bin is left out, as it needs tools that the layer lacks.
const START: &str = "exec /usr/lib/chromium/chromium --headless --no-sandbox --disable-gpu \
    --disable-dev-shm-usage --no-zygote --remote-debugging-pipe about:blank \
    3<&0 4>&1 </dev/null >/dev/null 2>&1";

pub(super) struct Browser {
    process: Child,
    answers: BufReader<ChildStdout>,
    session: Value,
    /// Exceptions, and whatever the page was refused or failed to load.
    pub(super) complaints: Vec<Value>,
}

impl Browser {
    /// It sees `folder`, and has no network.
    pub(super) fn start(folder: &Path) -> Self {
        let program = Program::new(&stack().sysroot("browser").unwrap(), ["sh", "-c", START]);
        let mut command = stack().engine().command(&program.bind(folder, "/site")).unwrap();
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Self { process, answers, session: Value::Null, complaints: Vec::new() };
        let tab = browser.send("Target.createTarget", json!({ "url": "about:blank" }));
        let attach = json!({ "targetId": tab["targetId"], "flatten": true });
        browser.session = browser.send("Target.attachToTarget", attach)["sessionId"].take();
        for method in ["Page.enable", "Runtime.enable", "Log.enable"] {
            browser.send(method, json!({}));
        }
        browser
    }

    fn wait_for(&mut self, is_it: impl Fn(&Value) -> bool) -> Value {
        loop {
            let mut bytes = Vec::new();
            self.answers.read_until(0, &mut bytes).unwrap();
            assert_eq!(bytes.pop(), Some(0), "Chromium has ended");
            let message: Value = serde_json::from_slice(&bytes).unwrap();
            if is_it(&message) {
                return message;
            } else if ["Runtime.exceptionThrown", "Log.entryAdded"]
                .iter()
                .any(|method| message["method"] == *method)
            {
                self.complaints.push(message);
            }
        }
    }

    pub(super) fn send(&mut self, method: &str, params: Value) -> Value {
        let mut message = json!({ "id": 1, "method": method, "params": params });
        if !self.session.is_null() {
            message["sessionId"] = self.session.clone();
        }
        write!(self.process.stdin.as_mut().unwrap(), "{message}\0").unwrap();
        let mut answer = self.wait_for(|message| message["id"] == 1);
        assert!(answer["error"].is_null(), "{method}: {answer}");
        answer["result"].take()
    }

    /// Loads the page anew, with `fragment` after its `#`, on a screen of this size.
    pub(super) fn open(&mut self, fragment: &str, [width, height]: [u32; 2]) {
        let metrics = json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 500 });
        self.send("Emulation.setDeviceMetricsOverride", metrics);
        for url in ["about:blank".to_owned(), format!("file:///site/index.html#{fragment}")] {
            self.send("Page.navigate", json!({ "url": url }));
            self.wait_for(|message| message["method"] == "Page.loadEventFired");
        }
    }

    pub(super) fn evaluate(&mut self, script: &str) -> Value {
        let mut answer = self.send(
            "Runtime.evaluate",
            json!({ "expression": script, "returnByValue": true, "awaitPromise": true }),
        );
        assert!(answer["exceptionDetails"].is_null(), "{script}: {answer}");
        answer["result"]["value"].take()
    }

    /// Runs `script`, and waits until the page has followed the address that it leads to.
    fn navigate(&mut self, script: &str) {
        self.evaluate(&format!(
            "new Promise(done => {{ addEventListener('hashchange', () => done(), {{once: true}}); {script} }})"
        ));
    }

    pub(super) fn follow(&mut self, link: &str) {
        self.navigate(&format!("document.querySelector({link:?}).click()"));
    }

    pub(super) fn go_back(&mut self) {
        self.navigate("history.back()");
    }

    /// What a reader sees of an element.
    pub(super) fn text(&mut self, selector: &str) -> String {
        let script = format!(
            "(it => it.checkVisibility() ? it.innerText : '')(document.querySelector({selector:?}))"
        );
        self.evaluate(&script).as_str().unwrap().to_owned()
    }

    pub(super) fn press(&mut self, keys: &str) {
        for key in keys.split(' ') {
            let codes = [("Tab", 9), ("Enter", 13), ("Escape", 27), ("End", 35), ("Home", 36)];
            let code = codes.iter().find(|(name, _)| *name == key).map_or(0, |(_, code)| *code);
            let text = if key == "Enter" { "\r" } else { "" };
            for kind in ["keyDown", "keyUp"] {
                let event = json!({ "type": kind, "key": key, "text": text, "windowsVirtualKeyCode": code });
                self.send("Input.dispatchKeyEvent", event);
            }
        }
    }

    /// Presses the mouse at the middle of an element, so that it must be in reach.
    pub(super) fn click(&mut self, selector: &str) {
        let place = self.evaluate(&format!(
            "(it => (it.scrollIntoView({{block: 'center'}}), it.getBoundingClientRect().toJSON()))\
             (document.querySelector({selector:?}))"
        ));
        let middle =
            |a: &str, b: &str| (place[a].as_f64().unwrap() + place[b].as_f64().unwrap()) / 2.0;
        let x = middle("left", "right");
        let y = middle("top", "bottom");
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({ "type": kind, "x": x, "y": y, "button": "left", "clickCount": 1 });
            self.send("Input.dispatchMouseEvent", event);
        }
    }

    /// Saves what is on the screen as `NAME.png`, in cargo's folder for tests.
    pub(super) fn screenshot(&mut self, name: &str) {
        let shot = self.send("Page.captureScreenshot", json!({}));
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}.png"));
        std::fs::write(path, BASE64_STANDARD.decode(shot["data"].as_str().unwrap()).unwrap())
            .unwrap();
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Chromium ends when its pipe closes.
        drop(self.process.stdin.take());
        let _ = self.process.wait();
    }
}
