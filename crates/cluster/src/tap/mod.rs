//! The subject's way to the API server: it changes no request and no answer, and journals them all.

mod describe;
mod settle;
mod upstream;

use std::net::SocketAddr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anyhow::{Result, bail};
use async_trait::async_trait;
use http::header::{AUTHORIZATION, USER_AGENT};
use http::{Request, Response, StatusCode};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use serde_json::{Value, json};
pub use settle::{Change, Settling};
use shakedown_lab::Lab;
use shakedown_model::journal::{ApiRequest, Journal};
use shakedown_tls::{Authority, Body, BoxError, Server, bind_loopback, full, serve_connection};
use tokio_util::sync::CancellationToken;

use self::upstream::Upstream;
use crate::Cluster;
use crate::access::{client_from, kubeconfig};

/// Above the API server's own limit, so that the server is the one to refuse.
const LARGEST_OBJECT: usize = 16 << 20;

/// A request of the subject, as an [`Observer`] sees it.
#[derive(Clone, Debug)]
pub struct Call {
    /// Its status is 0 until the server has answered.
    pub request: ApiRequest,
    /// Tells one connection from another, and so, as a rule, one process.
    pub connection: u64,
    /// Cancelled once the answer has ended, or the client has left.
    pub ended: CancellationToken,
}

/// Acts in step with the subject: a request waits while it is being observed.
#[async_trait]
pub trait Observer: Send + Sync {
    /// Called before the server sees the request.
    async fn before(&self, _call: &Call) -> Result<()> {
        Ok(())
    }

    /// Called before the subject sees the answer.
    async fn after(&self, _call: &Call) -> Result<()> {
        Ok(())
    }
}

/// A loopback proxy for one run. Its token stands for the cluster's administrator.
pub struct Tap {
    server: Server,
    shared: Arc<Shared>,
}

struct Shared {
    token: String,
    upstream: Upstream,
    journal: Journal,
    settling: Arc<Settling>,
    observers: Mutex<Vec<Arc<dyn Observer>>>,
    /// The first failure of our own.
    failure: OnceLock<String>,
}

impl Tap {
    /// Starts to listen.
    pub async fn start(cluster: &dyn Cluster, journal: Journal) -> Result<Self> {
        let shared = Arc::new(Shared {
            token: format!("{:032x}", rand::random::<u128>()),
            upstream: Upstream::new(cluster.access())?,
            journal,
            settling: Arc::new(Settling::new(cluster.api().clone(), cluster.has_controllers())),
            observers: Mutex::default(),
            failure: OnceLock::new(),
        });
        let acceptor =
            Authority::shared()?.server(&["127.0.0.1", &Lab::ADDRESS.to_string()])?.acceptor()?;
        let (for_server, connections) = (shared.clone(), AtomicU64::new(0));
        let server = Server::spawn(bind_loopback().await?, move |stream| {
            let (shared, accepting) = (for_server.clone(), acceptor.accept(stream));
            let connection = connections.fetch_add(1, Ordering::Relaxed);
            async move {
                if let Ok(stream) = accepting.await {
                    serve_connection(stream, move |request| {
                        shared.clone().relay(request, connection)
                    })
                    .await;
                }
            }
        })?;
        Ok(Self { server, shared })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.server.address()
    }

    /// The secret in its kubeconfig.
    pub fn token(&self) -> &str {
        &self.shared.token
    }

    /// A kubeconfig for a client that reaches the tap at `address`.
    pub fn kubeconfig(&self, address: SocketAddr) -> Result<Value> {
        Ok(kubeconfig(
            address,
            &Authority::shared()?.certificate_pem(),
            &json!({"token": self.token()}),
        ))
    }

    /// A client whose requests are journalled, and meet the faults.
    pub async fn client(&self) -> Result<kube::Client> {
        client_from(self.kubeconfig(self.address())?).await
    }

    /// The changes that the cluster has yet to catch up with.
    pub fn settling(&self) -> Arc<Settling> {
        self.shared.settling.clone()
    }

    /// Shows every request from now on to `observer`.
    pub fn observe(&self, observer: Arc<dyn Observer>) {
        self.shared.observers.lock().unwrap_or_else(PoisonError::into_inner).push(observer);
    }

    /// Ends all observing.
    pub fn stop_observing(&self) {
        self.shared.observers.lock().unwrap_or_else(PoisonError::into_inner).clear();
    }

    /// An error if the harness failed a request, in which case the run says nothing about its subject.
    pub fn ensure_healthy(&self) -> Result<()> {
        self.shared.failure.get().map_or(Ok(()), |failure| bail!("{failure}"))
    }
}

impl Shared {
    async fn relay(
        self: Arc<Self>,
        mut request: Request<Incoming>,
        connection: u64,
    ) -> Result<Response<Body>, BoxError> {
        let credentials = request.headers().get(AUTHORIZATION);
        let is_ours = credentials.is_some_and(|given| *given == format!("Bearer {}", self.token));
        if is_ours {
            request.headers_mut().remove(AUTHORIZATION);
        }
        let mut described = describe::request(request.method(), request.uri());
        let agent = request.headers().get(USER_AGENT).and_then(|agent| agent.to_str().ok());
        described.client =
            agent.and_then(|agent| agent.split(['/', ' ']).next()).unwrap_or_default().into();
        let (head, body) = request.into_parts();
        let body = if described.verb == "create" && described.name.is_empty() {
            let bytes = Limited::new(body, LARGEST_OBJECT).collect().await?.to_bytes();
            described.name = describe::name_in(&bytes).unwrap_or_default();
            full(bytes)
        } else {
            body.map_err(BoxError::from).boxed_unsync()
        };
        let call = Call { request: described, connection, ended: CancellationToken::new() };
        let open = call.ended.clone().drop_guard();
        // In a task of its own, so that a client that hangs up can't leave a write out of the journal.
        let exchange = tokio::spawn(self.exchange(Request::from_parts(head, body), call, is_ours));
        let holding_open = move |frame| {
            let _open = &open;
            frame
        };
        Ok(exchange
            .await??
            .map(|body| body.map_frame(holding_open).map_err(BoxError::from).boxed_unsync()))
    }

    async fn exchange(
        self: Arc<Self>,
        request: Request<Body>,
        mut call: Call,
        is_ours: bool,
    ) -> Result<Response<Incoming>> {
        let mut observers = self.observers.lock().unwrap_or_else(PoisonError::into_inner).clone();
        // Faults act as the administrator, so another local user must not be able to set them off.
        observers.retain(|_| is_ours);
        self.note(self.settling.wait_before(&call.request).await);
        for observer in &observers {
            self.note(observer.before(&call).await);
        }
        let response = self.upstream.send(request, is_ours).await?;
        call.request.status = response.status().as_u16();
        if response.status() == StatusCode::UNAUTHORIZED && !is_ours {
            return Ok(response);
        }
        self.journal.record(call.request.clone());
        self.settling.note(&call.request);
        for observer in &observers {
            self.note(observer.after(&call).await);
        }
        Ok(response)
    }

    fn note(&self, result: Result<()>) {
        if let Err(error) = result {
            self.failure.get_or_init(|| format!("{error:#}"));
        }
    }
}
