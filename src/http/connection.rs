//! Accepting connections, closing those that are slow or idle, and draining them at shutdown.

use std::convert::Infallible;
use std::io;
use std::net::IpAddr;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::FutureExt;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::Front;

/// The request line and headers together.
const MAX_HEAD_BYTES: usize = 128 * 1024;
/// Each connection is looked at this often, which costs less than a timer for each request.
const TICK: Duration = Duration::from_secs(5);
/// A request's head must arrive within 15 s of its first byte.
const HEAD_TICKS: u8 = 3;
/// 75 s, longer than the 60 s for which proxies usually keep an idle connection.
const IDLE_TICKS: u8 = 15;

/// Serves until `stop`, then until the requests in progress are answered.
pub async fn serve(listener: TcpListener, front: Arc<Front>, stop: CancellationToken) {
    let connections = TaskTracker::new();
    while let Some(accepted) = stop.run_until_cancelled(listener.accept()).await {
        match accepted {
            Ok((stream, peer)) => drop(connections.spawn(converse(
                stream,
                peer.ip().to_canonical(),
                front.clone(),
                stop.clone(),
            ))),
            Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
            Err(error) => {
                tracing::warn!(%error, "a connection could not be accepted");
                sleep(Duration::from_millis(100)).await;
            }
        }
    }
    drop(listener);
    connections.close();
    connections.wait().await;
}

/// What a connection has last done. Only its own task touches it.
#[derive(Default)]
struct Phase(AtomicU8);

const READING: u8 = 0;
const HANDLING: u8 = 1;
const WROTE: u8 = 2;
const IDLE: u8 = 3;
/// `READING`, but begun since the last tick.
const BEGAN_READING: u8 = 4;

async fn converse(stream: TcpStream, peer: IpAddr, front: Arc<Front>, stop: CancellationToken) {
    let phase = &Phase::default();
    let service = hyper::service::service_fn(|request| {
        phase.0.store(HANDLING, Relaxed);
        front.handle(request, peer).map(|response| {
            phase.0.store(WROTE, Relaxed);
            Ok::<_, Infallible>(response)
        })
    });
    let mut builder = http1::Builder::new();
    builder.max_buf_size(MAX_HEAD_BYTES).writev(false).header_read_timeout(None);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(Watched { stream, phase }), service));
    let (mut tick, mut stopped) = (pin!(sleep(TICK)), pin!(stop.cancelled().fuse()));
    let mut quiet_ticks = 0;
    loop {
        tokio::select! {
            biased;
            _ = &mut connection => return,
            () = &mut stopped => connection.as_mut().graceful_shutdown(),
            () = &mut tick => {
                let (next, ticks) = match phase.0.load(Relaxed) {
                    WROTE => (IDLE, 0),
                    BEGAN_READING => (READING, 1),
                    HANDLING => (HANDLING, 0),
                    unchanged => (unchanged, quiet_ticks + 1),
                };
                if ticks >= if next == READING { HEAD_TICKS } else { IDLE_TICKS } {
                    return;
                }
                quiet_ticks = ticks;
                phase.0.store(next, Relaxed);
                tick.as_mut().reset(Instant::now() + TICK);
            }
        }
    }
}

/// A socket that notes its progress in a [`Phase`].
struct Watched<'a> {
    stream: TcpStream,
    phase: &'a Phase,
}

impl AsyncRead for Watched<'_> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let read = Pin::new(&mut self.stream).poll_read(context, buffer);
        if read.is_ready() && matches!(self.phase.0.load(Relaxed), WROTE | IDLE) {
            self.phase.0.store(BEGAN_READING, Relaxed);
        }
        read
    }
}

impl AsyncWrite for Watched<'_> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write(context, bytes);
        if written.is_ready() && self.phase.0.load(Relaxed) != HANDLING {
            self.phase.0.store(WROTE, Relaxed);
        }
        written
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
