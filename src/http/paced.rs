//! A request's body that fails if the client pauses in it for too long.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use hyper::body::{Body, Bytes, Frame, Incoming, SizeHint};
use tokio::time::{Sleep, sleep};

const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// Unlike the library's own, it keeps the body's length, by which one that is too large is refused unread.
pub struct Paced {
    body: Incoming,
    pause: Option<Pin<Box<Sleep>>>,
}

impl From<Incoming> for Paced {
    fn from(body: Incoming) -> Self {
        Self { body, pause: None }
    }
}

impl Body for Paced {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        if let Poll::Ready(frame) = Pin::new(&mut self.body).poll_frame(context) {
            self.pause = None;
            return Poll::Ready(frame.map(|frame| frame.map_err(io::Error::other)));
        }
        ready!(self.pause.get_or_insert_with(|| Box::pin(sleep(LONGEST_PAUSE))).as_mut().poll(context));
        Poll::Ready(Some(Err(io::ErrorKind::TimedOut.into())))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
