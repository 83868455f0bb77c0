//! A mock HTTP server on loopback.

use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode, Uri};
use serde_json::{Value, json};
use std::sync::{Arc, Mutex};

#[derive(Clone)]
pub struct Request {
    pub path: String,
    pub headers: HeaderMap,
    pub body: Value,
}

pub struct Mock {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Mock {
    /// `answer` gets each request and how many came before it. The server has threads of its own, so a test may block.
    pub fn new(answer: impl Fn(&Request, usize) -> (u16, Vec<u8>) + Send + Sync + 'static) -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let mock = Self { url: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let (requests, answer) = (mock.requests.clone(), Arc::new(answer));
        let handler = move |uri: Uri, headers: HeaderMap, body: Bytes| async move {
            let request =
                Request { path: uri.to_string(), headers, body: serde_json::from_slice(&body).unwrap_or_default() };
            let earlier = {
                let mut requests = requests.lock().unwrap();
                requests.push(request.clone());
                requests.len() - 1
            };
            let (status, body) = tokio::task::spawn_blocking(move || answer(&request, earlier)).await.unwrap();
            (StatusCode::from_u16(status).unwrap(), [("retry-after", "0")], body)
        };
        std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
            let router = axum::Router::new().fallback(handler).layer(axum::extract::DefaultBodyLimit::disable());
            runtime.block_on(async { axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), router).await })
        });
        mock
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

/// An OpenAI reply.
pub fn completion(text: &str, finish_reason: &str) -> (u16, Vec<u8>) {
    let usage = json!({"prompt_tokens": 70, "completion_tokens": 7});
    (
        200,
        json!({"choices": [{"message": {"content": text}, "finish_reason": finish_reason}], "usage": usage})
            .to_string()
            .into(),
    )
}

pub fn answer(answer: &str, quote: &str) -> String {
    json!({"quote": quote, "reason": "It says so.", "answer": answer}).to_string()
}
