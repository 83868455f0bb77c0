//! A loopback proxy that can cut or stall its connections.

use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

#[derive(Clone, Copy, PartialEq)]
pub enum Link {
    Up,
    Cut,
    Stalled,
}

pub struct Proxy {
    /// The service's URL, through the proxy.
    pub url: String,
    link: watch::Sender<Link>,
}

impl Proxy {
    pub async fn to(service: &str) -> Self {
        let mut url = url::Url::parse(service).unwrap();
        let upstream = ("127.0.0.1", url.port().unwrap());
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
        let (link, state) = watch::channel(Link::Up);
        tokio::spawn(async move {
            while let Ok((mut client, _)) = listener.accept().await {
                let mut state = state.clone();
                tokio::spawn(async move {
                    let Ok(mut server) = TcpStream::connect(upstream).await else { return };
                    let _ = (client.set_nodelay(true), server.set_nodelay(true));
                    let copying = tokio::io::copy_bidirectional(&mut client, &mut server);
                    tokio::pin!(copying);
                    loop {
                        let link = *state.borrow_and_update();
                        tokio::select! {
                            () = async {}, if link == Link::Cut => return,
                            _ = &mut copying, if link == Link::Up => return,
                            changed = state.changed() => if changed.is_err() { return },
                        }
                    }
                });
            }
        });
        Self { url: url.into(), link }
    }

    pub fn set(&self, link: Link) {
        self.link.send_replace(link);
    }
}
