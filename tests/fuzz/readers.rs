//! Coverage-guided fuzzing of what reads outside input, through the operations. `scripts/fuzz` runs it.
//!
//! `FUZZ_TARGET` names the reader. Any panic or internal error is a finding.

#![no_main]

use std::net::Ipv4Addr;
use std::sync::{Arc, LazyLock};

use futures_util::stream;
use linklet::clicks::packed::{Batch, Ledger};
use linklet::config::Config;
use linklet::domain::caller::Caller;
use linklet::domain::routing::Intent;
use linklet::domain::{DomainId, Error, Kind, Result};
use linklet::service::Service;
use linklet::service::transfer::ImportOptions;
use linklet::service::visit::{Arrival, Reply};
use linklet::store::{IfMissing, Store};
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::runtime::Runtime;

const INSIDE: &str = "https://example.com/in/";

struct Instance {
    runtime: Runtime,
    service: Arc<Service>,
    /// The id of a link with rules.
    link: String,
}

static TARGET: LazyLock<String> = LazyLock::new(|| std::env::var("FUZZ_TARGET").unwrap());

static INSTANCE: LazyLock<Instance> = LazyLock::new(|| {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let (service, link) = runtime.block_on(async {
        let folder = std::env::var("DATA_DIR").unwrap();
        let config = Config::parse(&[("DATA_DIR", folder.as_str())].into_iter().collect()).unwrap();
        let store = Store::open(&config, IfMissing::Create).await.unwrap();
        let (service, work) = Service::open(Arc::new(config), store).await.unwrap();
        tokio::spawn(work);
        let rule = |when| json!({"when": when, "url": format!("{INSIDE}?q={{path}}")});
        let rules = [rule(json!({"query": {"k": "v"}})), rule(json!({"language": ["de"]}))];
        let mut link = String::new();
        for fields in [
            json!({"url": format!("{INSIDE}?a=1#top"), "code": "guide", "aliases": ["é/🎉"], "forwardPath": true}),
            json!({"url": format!("{INSIDE}{{path}}"), "code": "bug", "tags": ["t"], "rules": rules}),
        ] {
            let fields = serde_json::from_value(fields).unwrap();
            link = service.create_link(&Caller::admin_key(), fields, None).await.unwrap().link.id;
        }
        (service, link)
    });
    Instance { runtime, service, link }
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Instance { runtime, service, link } = &*INSTANCE;
    match TARGET.as_str() {
        "visits" => runtime.block_on(visit(service, input)),
        "queries" => runtime.block_on(query(service, link, input)),
        "imports" => runtime.block_on(import(service, input)),
        "blocks" => block(input),
        other => panic!("{other} is no target"),
    }
});

fn not_our_fault<T>(result: Result<T>) -> Option<T> {
    result
        .inspect_err(|error| assert!(!matches!(error.kind, Kind::Internal | Kind::Unavailable), "{error}"))
        .ok()
}

/// Four lines: the path and query, the user agent, the referrer and the languages.
async fn visit(service: &Service, input: &[u8]) {
    let mut lines = input.split(|&byte| byte == b'\n');
    let [target, user_agent, referer, accept_language] =
        std::array::from_fn(|_| lines.next().unwrap_or_default());
    let Ok(uri) = hyper::Uri::try_from([b"/", target].concat()) else { return };
    let arrival = Arrival {
        domain: DomainId::MAIN,
        path: &uri.path()[1..],
        query: uri.query().unwrap_or_default(),
        intent: Intent::Follow,
        address: Ipv4Addr::LOCALHOST.into(),
        user_agent,
        referer,
        accept_language,
        country: None,
    };
    if let Some(Reply::Redirect { location, .. }) = not_our_fault(service.visit(arrival, "").await) {
        assert!(url::Url::parse(&location).unwrap().as_str().starts_with(INSIDE), "{location}");
        assert!(hyper::header::HeaderValue::try_from(location).is_ok());
    }
}

/// The same text as the query of every operation that can take it.
async fn query(service: &Service, link: &str, input: &[u8]) {
    fn read<T: DeserializeOwned>(input: &[u8]) -> Result<T> {
        serde_urlencoded::from_bytes(input)
            .map_err(|cause| Error::invalid("invalid_field", cause.to_string()))
    }
    let admin = &Caller::admin_key();
    not_our_fault(async { service.list_links(admin, &read(input)?).await }.await);
    not_our_fault(async { service.stats(admin, None, &read(input)?).await }.await);
    not_our_fault(async { service.single_clicks(admin, None, &read(input)?).await }.await);
    not_our_fault(async { service.try_link(admin, link, &read(input)?).await }.await);
}

async fn import(service: &Arc<Service>, input: &[u8]) {
    let (options, file) =
        (ImportOptions { dry_run: true, ..ImportOptions::default() }, input.to_vec().into());
    let started = service.import(Caller::admin_key(), &options, None, stream::iter([Ok(file)])).await;
    let Some(mut events) = not_our_fault(started) else { return };
    while let Some(batch) = events.recv().await {
        not_our_fault(batch);
    }
}

/// As a block of clicks, and as a sheet of the ledger.
fn block(input: &[u8]) {
    if let Ok(batch) = Batch::unpack(vec![input.to_vec()]) {
        let people = batch.people();
        std::hint::black_box(
            batch.rows.iter().map(|row| (batch.lines(row), people(row))).collect::<Vec<_>>(),
        );
    }
    let _ = Ledger::read(input, |_, _| {});
}
