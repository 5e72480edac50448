//! The API proxy between the subject and the API server. It passes each request down a chain of interceptors.
//!
//! The chain is the recorder, the copier, settling, the guard, the added interceptors, and the server.

mod body;
mod chain;
mod describe;
mod gate;
mod own_bundles;
mod progress;
mod reaction;
mod recorder;
mod settle;
mod short_body;
mod stale_rejections;
mod stored;
mod upstream;

use std::net::SocketAddr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use anyhow::{Result, bail};
pub use chain::{Call, HangUp, Interceptor, Next, Reply, TrueStatus, Undelivered};
pub use describe::fake_call;
use http::Request;
use http::header::AUTHORIZATION;
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use kube::config::{AuthInfo, Kubeconfig};
use parking_lot::Mutex;
pub use reaction::Reaction;
pub use settle::Settling;
use shakedown_lab::Lab;
use shakedown_model::journal::{Journal, Sender};
use shakedown_process::Stopwatch;
use shakedown_tls::{
    Authority, BoxError, Server, bind_loopback, client_identity, serve_connection,
};
use tokio::task::JoinSet;

use self::gate::Gate;
use self::own_bundles::OwnBundles;
use self::recorder::Recorder;
use self::short_body::FailedBodyLength;
use self::stale_rejections::StaleRejections;
use self::upstream::Upstream;
use crate::Cluster;
use crate::access::{config_from, kubeconfig};
use crate::simulation::Simulation;

/// Above the API server's own limit, so that the server is the one to reject a body.
const MAX_BODY_SIZE: usize = 16 << 20;

/// A loopback proxy for one run. Its token authenticates as the cluster's administrator.
pub struct ApiProxy {
    server: Server,
    relay: Arc<Relay>,
    simulation: Option<(Arc<Simulation>, JoinSet<()>)>,
}

type FindSender = dyn Fn(u16) -> Option<Arc<Sender>> + Send + Sync;

/// Who is at the other end of a connection.
struct Client {
    connection: u64,
    sender: Option<Arc<Sender>>,
    /// The user and the groups of a certificate that the cluster has signed.
    user: Option<(String, Vec<String>)>,
}

struct Relay {
    token: String,
    simulation: Option<Arc<Simulation>>,
    recorder: Arc<Recorder>,
    copier: Arc<stored::Copier>,
    settling: Arc<Settling>,
    guard: OnceLock<Arc<dyn Interceptor>>,
    senders: OnceLock<Box<FindSender>>,
    added: Mutex<Vec<Arc<dyn Interceptor>>>,
    gate: Gate,
    stale_rejections: Option<Arc<StaleRejections>>,
    upstream: Arc<Upstream>,
    added_time: Stopwatch,
    /// Read-locked by each request that has no response yet.
    in_flight: Arc<tokio::sync::RwLock<()>>,
    /// The first internal error.
    failure: OnceLock<String>,
}

impl ApiProxy {
    /// Starts to listen.
    pub async fn start(cluster: &dyn Cluster, journal: Journal) -> Result<Self> {
        let upstream = Arc::new(Upstream::new(cluster.config())?);
        let added_time = Stopwatch::default();
        let running =
            cluster.simulation().map(|spec| Simulation::start(cluster.api(), spec)).transpose()?;
        let simulation = running.as_ref().map(|(simulation, _)| simulation.clone());
        let stale_rejections =
            StaleRejections { api: cluster.api().clone(), added_time: added_time.clone() };
        let relay = Arc::new(Relay {
            stale_rejections: simulation.as_ref().map(|_| stale_rejections.into()),
            token: format!("{:032x}", rand::random::<u128>()),
            simulation: simulation.clone(),
            recorder: Arc::new(Recorder { journal, added_time: added_time.clone() }),
            copier: Arc::new(stored::Copier(cluster.api().clone())),
            settling: Arc::new(Settling::new(
                cluster.api().clone(),
                cluster.has_controllers(),
                simulation.clone(),
                added_time.clone(),
            )),
            guard: OnceLock::new(),
            senders: OnceLock::new(),
            added: Mutex::default(),
            gate: Gate::new(upstream.clone()),
            upstream,
            added_time,
            in_flight: Default::default(),
            failure: OnceLock::new(),
        });
        let identity = Authority::shared()?.server(&["127.0.0.1", &Lab::ADDRESS.to_string()])?;
        let acceptor = match cluster.client_authority() {
            Some(authority) => identity.acceptor_for_clients_of(authority)?,
            None => identity.acceptor()?,
        };
        let for_server = relay.clone();
        let connections = AtomicU64::new(0);
        let server = Server::spawn(bind_loopback().await?, move |stream| {
            let source = stream.peer_addr().map(|address| address.port()).ok();
            let sender = for_server.senders.get().zip(source).and_then(|(find, port)| find(port));
            let relay = for_server.clone();
            let accepting = acceptor.accept(stream);
            let connection = connections.fetch_add(1, Ordering::Relaxed);
            async move {
                let Ok(stream) = accepting.await else { return };
                let length = FailedBodyLength::default();
                let recorded_length = length.clone();
                let user = stream
                    .get_ref()
                    .1
                    .peer_certificates()
                    .and_then(|chain| client_identity(chain.first()?));
                let client = Arc::new(Client { connection, sender, user });
                let serve = move |request| {
                    relay.clone().serve(request, client.clone(), recorded_length.clone())
                };
                if stream.get_ref().1.alpn_protocol() == Some(b"h2") {
                    let (stream, forward) = short_body::replace_resets(stream, length);
                    let _ = tokio::join!(serve_connection(stream, serve), forward);
                } else {
                    serve_connection(stream, serve).await;
                }
            }
        })?;
        Ok(Self { server, relay, simulation: running })
    }

    /// The simulation, if the cluster's Pods are simulated. It runs for as long as the proxy does.
    pub fn simulation(&self) -> Option<&Arc<Simulation>> {
        self.simulation.as_ref().map(|(simulation, _)| simulation)
    }

    /// The address that the proxy listens on.
    pub fn address(&self) -> SocketAddr {
        self.server.address()
    }

    /// Also serves the clients of `listener`.
    pub fn add_listener(&self, listener: tokio::net::TcpListener) {
        self.server.add_listener(listener);
    }

    /// The bearer token in the proxy's kubeconfig.
    pub fn token(&self) -> &str {
        &self.relay.token
    }

    /// A kubeconfig for a client that reaches the proxy at `address`.
    pub fn kubeconfig(&self, address: SocketAddr) -> Result<Kubeconfig> {
        let user = AuthInfo { token: Some(self.token().into()), ..AuthInfo::default() };
        Ok(kubeconfig(address, &Authority::shared()?.certificate_pem(), user))
    }

    /// A client whose requests go down the chain.
    pub async fn client(&self) -> Result<kube::Client> {
        Ok(config_from(self.kubeconfig(self.address())?).await?.try_into()?)
    }

    /// The reactions that the cluster has yet to finish.
    pub fn settling(&self) -> Arc<Settling> {
        self.relay.settling.clone()
    }

    /// Runs while the harness, and not the cluster, keeps the subject waiting.
    pub fn added_time(&self) -> Stopwatch {
        self.relay.added_time.clone()
    }

    /// Sets the interceptor that runs before the added ones. It is never removed.
    pub fn guard(&self, interceptor: Arc<dyn Interceptor>) {
        self.relay.guard.get_or_init(|| interceptor);
    }

    /// Sets the function that finds the process behind a new connection, from the source port.
    pub fn find_senders_with(
        &self,
        find: impl Fn(u16) -> Option<Arc<Sender>> + Send + Sync + 'static,
    ) {
        self.relay.senders.get_or_init(|| Box::new(find));
    }

    /// Adds an interceptor just before the server.
    pub fn intercept(&self, interceptor: Arc<dyn Interceptor>) {
        self.relay.added.lock().push(interceptor);
    }

    /// Removes every added interceptor.
    pub fn stop_intercepting(&self) {
        self.relay.added.lock().clear();
    }

    /// Waits until the server has responded to every request, even from a client that has since died.
    pub async fn drain(&self) {
        drop(self.relay.in_flight.write().await);
    }

    /// Returns a function that tells whether the server has responded to every request.
    pub fn is_drained(&self) -> impl Fn() -> bool + Send + Sync + use<> {
        let in_flight = self.relay.in_flight.clone();
        move || in_flight.try_write().is_ok()
    }

    /// An error if the harness failed a request, in which case the run says nothing about its subject.
    pub fn ensure_healthy(&self) -> Result<()> {
        if let Some(failure) = self.relay.failure.get() {
            bail!("{failure}");
        }
        Ok(())
    }
}

impl Relay {
    async fn serve(
        self: Arc<Self>,
        request: Request<Incoming>,
        client: Arc<Client>,
        failed_length: FailedBodyLength,
    ) -> Result<Reply, BoxError> {
        let (mut head, body) = request.into_parts();
        let token =
            head.headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let token = token.map_or("", |(_, token)| token);
        let caller =
            self.simulation.as_ref().and_then(|simulation| simulation.players.authenticate(token));
        // Impersonate the user, since the proxy lacks a client certificate's key.
        let user = client.user.clone();
        let is_administrator = token == self.token || user.is_some();
        if is_administrator {
            head.headers.remove(AUTHORIZATION);
        }
        if let Some((user, groups)) = user {
            head.headers.insert("impersonate-user", user.parse()?);
            for group in groups {
                head.headers.append("impersonate-group", group.parse()?);
            }
        }
        let player = caller.as_ref().map(|caller| caller.workload.clone());
        let body = Limited::new(body, MAX_BODY_SIZE).collect().await?.to_bytes();
        let mut call =
            Call { is_administrator, player, ..describe::call(head, body, client.connection) };
        call.request.detail.sender.clone_from(&client.sender);
        let open = call.ended.clone().drop_guard();
        let length = call.body.len();
        // In a task of its own, so that a client that hangs up can't leave a write out of the request log.
        let reply = tokio::spawn(async move { self.exchange(&call).await }).await??;
        drop(caller);
        if reply.extensions().get::<Undelivered>().is_some() {
            return Err(HangUp("its response was lost".into()).into());
        }
        if reply.status().is_server_error() {
            failed_length.0.store(length, Ordering::Relaxed);
        }
        if reply.extensions().get::<chain::Upgraded>().is_some() {
            open.disarm();
            return Ok(reply);
        }
        let holding_open = move |frame| {
            let _open = &open;
            frame
        };
        Ok(reply.map(|body| body.map_frame(holding_open).boxed_unsync()))
    }

    async fn exchange(&self, call: &Call) -> Result<Reply> {
        // One of the subject's requests may be waiting for a played container, which must not queue behind it.
        let _in_flight = match call.player {
            None => Some(self.in_flight.read().await),
            Some(_) => None,
        };
        let mut chain: Vec<Arc<dyn Interceptor>> =
            vec![self.recorder.clone(), self.copier.clone(), self.settling.clone()];
        chain.extend(self.guard.get().cloned());
        let has_interceptors = !self.added.lock().is_empty() && call.player.is_none();
        if has_interceptors && self.gate.admits(call).await {
            chain.extend(self.added.lock().iter().cloned());
        }
        if let Some(stale_rejections) = &self.stale_rejections {
            chain.push(stale_rejections.clone());
        }
        if let Some(simulation) = &self.simulation {
            chain.push(Arc::new(OwnBundles(simulation.clone())));
        }
        chain.push(self.upstream.clone());
        Next(&chain).run(call).await.inspect_err(|error| {
            tracing::debug!("no response to `{}`: {error:#}", call.request);
            if !error.is::<HangUp>() {
                self.failure.get_or_init(|| format!("{error:#}"));
            }
        })
    }
}
