//! The subject's way to the API server: a proxy that hands each request down a chain of interceptors.
//!
//! The chain is the journal's recorder, the copier, settling, the guard, those that were added, and the server.

mod body;
mod chain;
mod describe;
mod gate;
mod progress;
mod reaction;
mod recorder;
mod settle;
mod short_body;
mod stored;
mod upstream;

use std::net::SocketAddr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use anyhow::{Result, bail};
pub use chain::{Call, HangUp, Interceptor, Next, Reply, TrueStatus, Undelivered};
pub use describe::made_up;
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
use shakedown_tls::{Authority, BoxError, Server, bind_loopback, serve_connection, user_in};
use tokio::task::JoinSet;

use self::gate::Gate;
use self::recorder::Recorder;
use self::short_body::RefusedLength;
use self::upstream::Upstream;
use crate::Cluster;
use crate::access::{config_from, kubeconfig};
use crate::simulation::OwnBundles;
use crate::simulation::{Simulation, StaleRefusals};

/// Above the API server's own limit, so that the server is the one to refuse.
const LARGEST_OBJECT: usize = 16 << 20;
const ALL_RIGHTS: &str = "system:masters";

/// A loopback proxy for one run. Its token stands for the cluster's administrator.
pub struct Tap {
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
    stale_refusals: Option<Arc<StaleRefusals>>,
    upstream: Arc<Upstream>,
    added_time: Stopwatch,
    /// Shared by the requests that have no answer yet.
    under_way: tokio::sync::RwLock<()>,
    /// The first failure of our own.
    failure: OnceLock<String>,
}

impl Tap {
    /// Starts to listen.
    pub async fn start(cluster: &dyn Cluster, journal: Journal) -> Result<Self> {
        let (upstream, added_time) =
            (Arc::new(Upstream::new(cluster.config())?), Stopwatch::default());
        let simulation =
            cluster.simulation().map(|it| Simulation::start(cluster.api(), it)).transpose()?;
        let stale_refusals =
            StaleRefusals { api: cluster.api().clone(), added_time: added_time.clone() };
        let relay = Arc::new(Relay {
            stale_refusals: simulation.as_ref().map(|_| stale_refusals.into()),
            token: format!("{:032x}", rand::random::<u128>()),
            simulation: simulation.as_ref().map(|it| it.0.clone()),
            recorder: Arc::new(Recorder { journal, added_time: added_time.clone() }),
            copier: Arc::new(stored::Copier(cluster.api().clone())),
            settling: Arc::new(Settling::new(
                cluster.api().clone(),
                cluster.has_controllers(),
                simulation.as_ref().map(|it| it.0.clone()),
                added_time.clone(),
            )),
            guard: OnceLock::new(),
            senders: OnceLock::new(),
            added: Mutex::default(),
            gate: Gate::new(upstream.clone()),
            upstream,
            added_time,
            under_way: Default::default(),
            failure: OnceLock::new(),
        });
        let identity = Authority::shared()?.server(&["127.0.0.1", &Lab::ADDRESS.to_string()])?;
        let acceptor = match cluster.client_authority() {
            Some(authority) => identity.acceptor_for_clients_of(authority)?,
            None => identity.acceptor()?,
        };
        let (for_server, connections) = (relay.clone(), AtomicU64::new(0));
        let server = Server::spawn(bind_loopback().await?, move |stream| {
            let source = stream.peer_addr().map(|address| address.port()).ok();
            let sender = for_server.senders.get().zip(source).and_then(|(find, port)| find(port));
            let (relay, accepting) = (for_server.clone(), acceptor.accept(stream));
            let connection = connections.fetch_add(1, Ordering::Relaxed);
            async move {
                let Ok(stream) = accepting.await else { return };
                let length = RefusedLength::default();
                let noted = length.clone();
                let user =
                    stream.get_ref().1.peer_certificates().and_then(|it| user_in(it.first()?));
                let client = Arc::new(Client { connection, sender, user });
                let serve =
                    move |request| relay.clone().serve(request, client.clone(), noted.clone());
                if stream.get_ref().1.alpn_protocol() == Some(b"h2") {
                    let (stream, carry) = short_body::answered_as_the_server_does(stream, length);
                    let _ = tokio::join!(serve_connection(stream, serve), carry);
                } else {
                    serve_connection(stream, serve).await;
                }
            }
        })?;
        Ok(Self { server, relay, simulation })
    }

    /// The stand-ins for Pods, if the cluster has them. They work for as long as the tap does.
    pub fn simulation(&self) -> Option<&Arc<Simulation>> {
        self.simulation.as_ref().map(|it| &it.0)
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.server.address()
    }

    /// Also serves the clients of `listener`.
    pub fn listen_also(&self, listener: tokio::net::TcpListener) {
        self.server.listen_also(listener);
    }

    /// The secret in its kubeconfig.
    pub fn token(&self) -> &str {
        &self.relay.token
    }

    /// A kubeconfig for a client that reaches the tap at `address`.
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

    /// Sets the link that comes before those that are added, and stays for as long as the tap does.
    pub fn guard(&self, interceptor: Arc<dyn Interceptor>) {
        self.relay.guard.get_or_init(|| interceptor);
    }

    /// Says how to find the process behind a new connection, given the port that it comes from.
    pub fn find_senders_with(
        &self,
        find: impl Fn(u16) -> Option<Arc<Sender>> + Send + Sync + 'static,
    ) {
        self.relay.senders.get_or_init(|| Box::new(find));
    }

    /// Adds a link just before the server.
    pub fn intercept(&self, interceptor: Arc<dyn Interceptor>) {
        self.relay.added.lock().push(interceptor);
    }

    /// Takes out every link that was added.
    pub fn stop_intercepting(&self) {
        self.relay.added.lock().clear();
    }

    /// Returns once the server has answered all that was sent, even by a client that has since died.
    pub async fn drain(&self) {
        drop(self.relay.under_way.write().await);
    }

    /// An error if the harness failed a request, in which case the run says nothing about its subject.
    pub fn ensure_healthy(&self) -> Result<()> {
        self.relay.failure.get().map_or(Ok(()), |failure| bail!("{failure}"))
    }
}

impl Relay {
    async fn serve(
        self: Arc<Self>,
        request: Request<Incoming>,
        client: Arc<Client>,
        refused: RefusedLength,
    ) -> Result<Reply, BoxError> {
        let (mut head, body) = request.into_parts();
        let token =
            head.headers.get(AUTHORIZATION).and_then(|it| it.to_str().ok()?.split_once(' '));
        let token = token.map_or("", |(_, token)| token);
        let caller = self.simulation.as_ref().and_then(|it| it.player_with(token));
        let assumed = caller.as_ref().and_then(|it| it.assumed_user.clone());
        // The server must take our word for who it is: we lack a certificate's key, and a token gives no more rights.
        let user = assumed.map(|user| (user, vec![ALL_RIGHTS.into()])).or(client.user.clone());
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
        let player = caller.as_ref().map(|it| it.workload.clone());
        let body = Limited::new(body, LARGEST_OBJECT).collect().await?.to_bytes();
        let mut call =
            Call { is_administrator, player, ..describe::call(head, body, client.connection) };
        call.request.detail.sender.clone_from(&client.sender);
        let open = call.ended.clone().drop_guard();
        let length = call.body.len();
        // In a task of its own, so that a client that hangs up can't leave a write out of the journal.
        let reply = tokio::spawn(async move { self.exchange(&call).await }).await??;
        drop(caller);
        if reply.extensions().get::<Undelivered>().is_some() {
            return Err(HangUp("its answer was lost".into()).into());
        }
        if reply.status().is_server_error() {
            refused.0.store(length, Ordering::Relaxed);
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
        // A request of the subject's may be waiting for a played container, which must not queue behind it.
        let _under_way = match call.player {
            None => Some(self.under_way.read().await),
            Some(_) => None,
        };
        let mut chain: Vec<Arc<dyn Interceptor>> =
            vec![self.recorder.clone(), self.copier.clone(), self.settling.clone()];
        chain.extend(self.guard.get().cloned());
        let has_links = !self.added.lock().is_empty() && call.player.is_none();
        if has_links && self.gate.admits(call).await {
            chain.extend(self.added.lock().iter().cloned());
        }
        chain.extend(self.stale_refusals.clone().map(|it| it as _));
        chain.extend(self.simulation.clone().map(|it| Arc::new(OwnBundles(it)) as _));
        chain.push(self.upstream.clone());
        Next(&chain).run(call).await.inspect_err(|error| {
            tracing::debug!("no answer to `{}`: {error:#}", call.request);
            if !error.is::<HangUp>() {
                self.failure.get_or_init(|| format!("{error:#}"));
            }
        })
    }
}
