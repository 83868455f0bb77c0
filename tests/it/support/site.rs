//! A process that listens, and a client for it.

use super::{App, Process, eventually};
use reqwest::{Client, RequestBuilder};

pub struct Site {
    pub url: String,
    pub process: Process,
    client: Client,
}

impl Site {
    /// Each gets a loopback address of its own, so that no other test can take the port.
    pub async fn start(app: &App, command: &str) -> Self {
        umpired::cli::use_ring_for_tls();
        let [a, b, c, ..] = *uuid::Uuid::new_v4().as_bytes();
        let address = format!("127.{}.{b}.{}:18080", a.max(1), c.clamp(1, 254));
        let process = Process(app.command(&[command]).env("UMPIRED_HTTP__LISTEN", &address).spawn().unwrap());
        let client = Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).build().unwrap();
        let site = Self { url: format!("http://{address}"), process, client };
        eventually("it listens", async || site.get("/healthz").send().await.is_ok()).await;
        site
    }

    pub fn get(&self, path: &str) -> RequestBuilder {
        self.client.get(format!("{}{path}", self.url))
    }

    pub fn post(&self, path: &str, body: impl ToString) -> RequestBuilder {
        self.client.post(format!("{}{path}", self.url)).body(body.to_string())
    }

    pub fn form(&self, path: &str, body: &str) -> RequestBuilder {
        self.post(path, body).header("content-type", "application/x-www-form-urlencoded")
    }
}

pub async fn status(request: RequestBuilder) -> u16 {
    request.send().await.unwrap().status().as_u16()
}

pub async fn text(request: RequestBuilder) -> String {
    request.send().await.unwrap().error_for_status().unwrap().text().await.unwrap()
}

pub async fn json(request: RequestBuilder) -> serde_json::Value {
    serde_json::from_str(&text(request).await).unwrap()
}
