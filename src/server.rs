//! Starting the server, running its background work, and stopping it cleanly.

use std::io::{IsTerminal, Write};
use std::net::SocketAddr;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use rustix::process::{Resource, getrlimit, setrlimit};
use tokio::net::{TcpListener, TcpSocket};
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::config::{self, Config, Role};
use crate::domain::{Error, Kind};
use crate::http::{self, Front, Traces};
use crate::service::Service;
use crate::store::db::REFUSED;
use crate::store::{IfMissing, Store};

/// Together these stay within the ten seconds that supervisors usually allow.
const DRAIN_WAIT: Duration = Duration::from_millis(4500);
const FLUSH_WAIT: Duration = Duration::from_millis(4500);
/// A database that is started together with the server may take this long to accept connections.
const DATABASE_WAIT: Duration = Duration::from_secs(5);

/// Serves until SIGTERM or SIGINT.
pub fn run(config: Config) -> Result<()> {
    let logs = tracing_subscriber::fmt().with_max_level(config.log_level).with_target(false);
    if std::io::stdout().is_terminal() {
        logs.init()
    } else {
        logs.json().flatten_event(true).init()
    }
    // The usual soft limit of 1,024 open files is too few connections.
    let files = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, rustix::process::Rlimit { current: files.maximum, ..files });

    let traces = Traces::from_environment()?;
    let runtime = runtime()?;
    let served = runtime.block_on(serve(config, traces.clone()));
    runtime.shutdown_timeout(Duration::from_millis(200));
    traces.iter().for_each(Traces::shut_down);
    served
}

/// With one core, a scheduler that shares work between threads only costs.
pub fn runtime() -> Result<tokio::runtime::Runtime> {
    let mut builder = match std::thread::available_parallelism().map_or(1, usize::from) {
        1 => tokio::runtime::Builder::new_current_thread(),
        _ => tokio::runtime::Builder::new_multi_thread(),
    };
    builder.enable_all().build().context("the runtime could not start")
}

async fn serve(mut config: Config, traces: Option<Traces>) -> Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    // Past a limit on file size, a write should fail and not end the process.
    let _file_too_large = signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?;
    let listener = listen("PORT", SocketAddr::new(config.bind_address, config.port))?;
    let address = listener.local_addr()?;
    config.port = address.port();
    let metrics = config
        .metrics_port
        .map(|port| listen("METRICS_PORT", SocketAddr::new(config.bind_address, port)))
        .transpose()?;

    let store = tokio::select! {
        store = open_store_serving(&config, &listener) => store?,
        _ = terminate.recv() => return Ok(()),
        _ = interrupt.recv() => return Ok(()),
    };
    if config.admin_api_key.is_none() && config.database_url.is_none() {
        config.admin_api_key = Some(admin_key_on_disk(&config)?);
        tracing::info!(file = %config.admin_key_file().display(), "the admin key is in this file");
    }
    let config = Arc::new(config);
    let (service, work) = Service::open(config.clone(), store).await?;
    let first_admin_link = if config.role == Role::Read { None } else { service.first_admin_link().await? };
    let (stop_serving, stop_recording) = (CancellationToken::new(), CancellationToken::new());
    let mut work = tokio::spawn(work);
    let mut recording = tokio::spawn(service.clicks.clone().run(stop_recording.clone()));
    let serving =
        tokio::spawn(http::serve(listener, Front::new(service.clone(), traces), stop_serving.clone()));
    let metrics_address =
        metrics.as_ref().and_then(|listener| listener.local_addr().ok()).map(tracing::field::display);
    if let Some(listener) = metrics {
        tokio::spawn(http::serve(listener, Front::for_metrics(service.clone()), stop_serving.clone()));
    }
    if let Some(link) = first_admin_link {
        let notice = format!("NO ADMIN YET. To create the first admin, open this one-time link: {link} ");
        // A new instance can't be entered without it, so only `silent` hides it.
        if config.log_level == tracing::Level::ERROR {
            tracing::error!("{notice}")
        } else {
            tracing::warn!("{notice}")
        }
    }
    tracing::info!(url = config.base_url().as_str(), %address, metrics = metrics_address, "listening");
    if config.role != Role::All && config.public_base_url.is_none() {
        tracing::warn!("PUBLIC_BASE_URL is not set, so short URLs name this node and not the fleet");
    }

    let outcome = tokio::select! {
        _ = terminate.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
        // Serving on without these would give stale answers or lose clicks, so let a supervisor restart us.
        ended = &mut work => Err(anyhow!("the background work ended: {ended:?}")),
        ended = &mut recording => Err(anyhow!("the recording of clicks ended: {ended:?}")),
    };
    tracing::info!("stopping");
    stop_serving.cancel();
    if timeout(DRAIN_WAIT, serving).await.is_err() {
        tracing::warn!("some requests were still running, and were cut off");
    }
    stop_recording.cancel();
    if !recording.is_finished() && timeout(FLUSH_WAIT, recording).await.is_err() {
        tracing::warn!("the last clicks could not be written");
    }
    outcome
}

fn listen(setting: &str, address: SocketAddr) -> Result<TcpListener> {
    let bind = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        // Accepted connections inherit it, which saves a system call for each.
        socket.set_nodelay(true)?;
        socket.bind(address)?;
        socket.listen(4096)
    };
    bind().with_context(|| {
        format!("{setting} and BIND_ADDRESS must name a free address of this machine, not {address}")
    })
}

/// Opens the store for a command, waiting a little for a PostgreSQL that is still starting.
pub async fn open_store(config: &Config) -> Result<Store> {
    let began = tokio::time::Instant::now();
    open_store_retrying(config, |_| began.elapsed() < DATABASE_WAIT).await
}

/// Waits for PostgreSQL for as long as it takes, answering the probes meanwhile.
async fn open_store_serving(config: &Config, listener: &TcpListener) -> Result<Store> {
    let away = CancellationToken::new();
    let keep_trying = |error: &Error| {
        if !away.is_cancelled() {
            tracing::warn!(%error, "waiting for the database that DATABASE_URL names");
            away.cancel();
        }
        true
    };
    let answering = async {
        away.cancelled().await;
        http::serve_while_starting(listener).await
    };
    tokio::select! {
        store = open_store_retrying(config, keep_trying) => store,
        never = answering => match never {},
    }
}

async fn open_store_retrying(config: &Config, keep_trying: impl Fn(&Error) -> bool) -> Result<Store> {
    loop {
        match Store::open(config, IfMissing::Create).await {
            Err(error) if error.kind == Kind::Unavailable && config.database_url.is_some() => {
                if error.code == REFUSED || !keep_trying(&error) {
                    return Err(anyhow!(
                        "DATABASE_URL must lead to a running PostgreSQL that accepts it. {error}"
                    ));
                }
                tokio::time::sleep(Duration::from_millis(250)).await;
            }
            opened => return Ok(opened?),
        }
    }
}

/// Reads `admin.key`, making it first if it is not there.
fn admin_key_on_disk(config: &Config) -> Result<String> {
    let path = config.admin_key_file();
    let context = || format!("DATA_DIR must let Linklet keep {}", path.display());
    if !path.exists() {
        // Written under another name first, so that the file is never seen half made.
        let draft = path.with_extension(format!("key.{}", std::process::id()));
        let mut file = std::fs::File::options()
            .write(true)
            .create(true)
            .truncate(true)
            .mode(0o600)
            .open(&draft)
            .with_context(context)?;
        writeln!(file, "{}", hex::encode(rand::random::<[u8; 24]>()))
            .and_then(|()| file.sync_all())
            .with_context(context)?;
        std::fs::rename(&draft, &path).with_context(context)?;
    }
    let text = std::fs::read_to_string(&path).with_context(context)?;
    config::admin_key(text.trim())
        .map_err(|wanted| anyhow!("{} must hold {wanted}, or be deleted", path.display()))
}
