//! What holds for the whole site: its public URLs, its domains, and who and what is barred.

use std::net::IpAddr;

use foldhash::{HashMap, HashSet};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use url::{Host, Url};

use super::code::{self, Code};
use super::target::{Parts, Target};
use super::{DomainId, Error, Result, UserId, WorkspaceId};

/// `PUBLIC_BASE_URL`. Every public URL is built from it, and none from a request.
#[derive(Clone, Debug)]
pub struct BaseUrl(Url);

impl BaseUrl {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let plain = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && url.username().is_empty()
                && url.password().or(url.query()).or(url.fragment()).is_none()
        };
        let url = Url::parse(text).ok().filter(plain);
        url.map(Self).ok_or("an http or https URL with no query, such as https://s.example.com")
    }

    pub fn localhost(port: u16) -> Self {
        Self::parse(&format!("http://localhost:{port}")).expect("valid for every port")
    }

    pub fn is_https(&self) -> bool {
        self.0.scheme() == "https"
    }

    pub fn host(&self) -> &str {
        self.0.host_str().unwrap_or_default().trim_end_matches('.')
    }

    /// Empty, or a path that starts with a slash and does not end with one.
    pub fn path(&self) -> &str {
        self.0.path().trim_end_matches('/')
    }

    /// Without a trailing slash.
    pub fn as_str(&self) -> &str {
        self.0.as_str().trim_end_matches('/')
    }

    pub fn origin(&self) -> &str {
        Parts::of(self.0.as_str()).origin
    }

    /// The part of a request's path below the base, from its slash on, if the path is under the base.
    pub fn strip<'a>(&self, path: &'a str) -> Option<&'a str> {
        path.strip_prefix(self.path()).filter(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}

#[derive(Clone, Debug)]
pub struct Domain {
    pub id: DomainId,
    /// In lower case and punycode.
    pub name: String,
    pub root_redirect: Option<Target>,
    pub not_found_redirect: Option<Target>,
    pub removed: bool,
    pub workspaces: Vec<WorkspaceId>,
}

/// A snapshot, replaced whole when the change log says that any of it changed.
#[derive(Debug)]
pub struct Site {
    pub base: BaseUrl,
    domains: HashMap<DomainId, Domain>,
    domain_names: HashMap<String, DomainId>,
    default_domains: HashMap<WorkspaceId, DomainId>,
    banned: HashSet<UserId>,
    blocked: HashSet<String>,
}

/// The stored part of a [`Site`].
#[derive(Default)]
pub struct SiteRows {
    pub domains: Vec<Domain>,
    pub default_domains: Vec<(WorkspaceId, DomainId)>,
    pub banned: Vec<UserId>,
    pub blocked: Vec<String>,
}

impl Site {
    pub fn new(base: BaseUrl, rows: SiteRows) -> Self {
        // A domain that has since become the main one must not hide the dashboard and the API.
        let custom = rows.domains.iter().filter(|domain| domain.name != base.host());
        Self {
            domain_names: custom.map(|domain| (domain.name.clone(), domain.id)).collect(),
            domains: rows.domains.into_iter().map(|domain| (domain.id, domain)).collect(),
            default_domains: rows.default_domains.into_iter().collect(),
            banned: rows.banned.into_iter().collect(),
            blocked: rows.blocked.into_iter().collect(),
            base,
        }
    }

    pub fn domains(&self) -> impl Iterator<Item = &Domain> {
        self.domains.values()
    }

    pub fn domain(&self, id: DomainId) -> Option<&Domain> {
        self.domains.get(&id)
    }

    /// The custom domain, removed or not, that a `Host` header names.
    pub fn domain_at(&self, authority: &str) -> Option<&Domain> {
        if self.domain_names.is_empty() {
            return None;
        }
        self.domain(*self.domain_names.get(&host_of(authority).to_ascii_lowercase())?)
    }

    /// The domain that a caller names, in Unicode or punycode. The main one goes by its host.
    pub fn domain_named(&self, name: &str) -> Option<DomainId> {
        let name = parse_host(host_of(name.trim())).ok()?;
        if name == self.base.host() { Some(DomainId::MAIN) } else { self.domain_names.get(&name).copied() }
    }

    pub fn may_use(&self, workspace: WorkspaceId, domain: DomainId) -> bool {
        domain == DomainId::MAIN
            || self
                .domain(domain)
                .is_some_and(|domain| !domain.removed && domain.workspaces.contains(&workspace))
    }

    pub fn default_domain(&self, workspace: WorkspaceId) -> DomainId {
        let chosen = self.default_domains.get(&workspace).copied();
        chosen.filter(|&domain| self.may_use(workspace, domain)).unwrap_or(DomainId::MAIN)
    }

    pub fn is_banned(&self, user: Option<UserId>) -> bool {
        user.is_some_and(|user| self.banned.contains(&user))
    }

    /// Whether a stored URL's host, or a parent of it, is blocked.
    pub fn blocks(&self, url: &str) -> bool {
        if self.blocked.is_empty() {
            return false;
        }
        let host = Parts::of(url).host().to_ascii_lowercase();
        std::iter::successors(Some(host.as_str()), |host| Some(host.split_once('.')?.1))
            .any(|host| self.blocked.contains(host))
    }

    /// A custom domain has the base's scheme and port, and its codes are at its root.
    pub fn short_url(&self, domain: DomainId, code: &Code) -> String {
        const NON_ASCII: &AsciiSet = CONTROLS;
        let code = utf8_percent_encode(code.as_str(), NON_ASCII);
        match (self.domain(domain), self.base.0.port()) {
            (None, _) => format!("{}/{code}", self.base.as_str()),
            (Some(domain), None) => format!("{}://{}/{code}", self.base.0.scheme(), domain.name),
            (Some(domain), Some(port)) => format!("{}://{}:{port}/{code}", self.base.0.scheme(), domain.name),
        }
    }

    /// The domain and the decoded path at which a URL would be looked up here, if it would be.
    pub fn locate(&self, url: &Url) -> Option<(DomainId, String)> {
        let host = url.host_str()?.trim_end_matches('.');
        // Either default port counts, because a proxy sends http on to https.
        let usual = |url: &Url| matches!(url.port_or_known_default(), Some(80 | 443));
        let same_port = url.port() == self.base.0.port() || usual(url) && usual(&self.base.0);
        let (domain, path) = match self.domain_at(host).filter(|domain| !domain.removed) {
            _ if !matches!(url.scheme(), "http" | "https") => return None,
            Some(domain) if same_port || usual(url) => (domain.id, url.path()),
            None if same_port
                && (host == self.base.host() || is_local(host) && is_local(self.base.host())) =>
            {
                (DomainId::MAIN, self.base.strip(url.path())?)
            }
            _ => return None,
        };
        Some((
            domain,
            percent_decode_str(path.strip_prefix('/').unwrap_or(path)).decode_utf8_lossy().into_owned(),
        ))
    }

    /// The domain of this name, if the workspace may put links on it.
    pub fn usable_domain(&self, workspace: WorkspaceId, name: &str) -> Result<DomainId> {
        self.domain_named(name).filter(|&domain| self.may_use(workspace, domain)).ok_or_else(|| {
            let detail = "domain must be the main domain or one that an admin has assigned to this workspace";
            Error::invalid("unknown_domain", detail).on("domain")
        })
    }

    /// Whether an admin has stopped a link, by banning its creator or blocking its target's host.
    pub fn bars(&self, creator: Option<UserId>, target: &Target) -> bool {
        self.is_banned(creator) || self.blocks(target.as_str())
    }

    /// Where a custom domain sends a visitor whose path is no link's.
    pub fn redirect_for_miss<'a>(&self, domain: &'a Domain, path: &str) -> Option<&'a Target> {
        let root = domain.root_redirect.as_ref().filter(|_| path.is_empty());
        let target = root.or(domain.not_found_redirect.as_ref());
        target.filter(|target| !self.blocks(target.as_str()) && !code::is_reserved(domain.id, path))
    }

    pub fn is_short_url(&self, url: &Url) -> bool {
        self.locate(url).is_some_and(|(domain, path)| {
            !code::is_reserved(domain, &path) && (domain != DomainId::MAIN || !path.is_empty())
        })
    }

    #[cfg(test)]
    pub fn example() -> Self {
        Self::new(BaseUrl::parse("https://s.example.com").unwrap(), SiteRows::default())
    }
}

/// Whether a host, as a URL writes it, names the machine of whoever opens that URL.
pub fn is_local(host: &str) -> bool {
    match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
        Err(_) => host.trim_end_matches('.').eq_ignore_ascii_case("localhost"),
    }
}

/// An authority without its port or a trailing dot.
pub fn host_of(authority: &str) -> &str {
    let port = authority.rfind(':').filter(|&colon| !authority[colon..].contains(']'));
    authority[..port.unwrap_or(authority.len())].trim_end_matches('.')
}

/// A host as it stands in a stored URL: lower case, punycode, no trailing dot.
pub fn parse_host(name: &str) -> Result<String> {
    let host = Some(name.trim().trim_end_matches('.')).filter(|name| name.len() <= 1000).map(Host::parse);
    let fits = |label: &str| {
        matches!(label.len(), 1..=63)
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    };
    match host {
        Some(Ok(Host::Domain(name))) if name.len() <= 253 && name.split('.').all(fits) => Ok(name),
        Some(Ok(address @ (Host::Ipv4(_) | Host::Ipv6(_)))) => Ok(address.to_string()),
        _ => Err(Error::invalid(
            "invalid_host",
            "A host is a name such as go.example.com, with no scheme, port or path",
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn site(base: &str) -> Site {
        let domain = Domain {
            id: DomainId(1),
            name: "xn--bcher-kva.example".into(),
            root_redirect: None,
            not_found_redirect: None,
            removed: false,
            workspaces: Vec::new(),
        };
        let rows =
            SiteRows { domains: vec![domain], blocked: vec!["bad.example".into()], ..SiteRows::default() };
        Site::new(BaseUrl::parse(base).unwrap(), rows)
    }

    #[test]
    fn a_short_url_is_known_however_it_is_spelt() {
        for (base, url, ours) in [
            ("https://s.example.com/go/", "https://S.Example.com:443/go/a", true),
            ("https://s.example.com/go/", "http://%73.example.com./x/../go/a", true),
            ("https://s.example.com/go/", "https://s.example.com/blog", false),
            ("https://s.example.com/go/", "https://s.example.com/gopher", false),
            ("https://s.example.com/go/", "https://s.example.com/go/api/docs", false),
            ("https://s.example.com/go/", "https://s.example.com:8443/go/a", false),
            ("https://s.example.com/go/", "https://bücher.example/app", true),
            ("http://localhost:3000", "http://127.1:3000/a", true),
            ("http://localhost:3000", "http://[::1]:3000/a", true),
            ("http://localhost:3000", "http://localhost:8080/a", false),
        ] {
            assert_eq!(site(base).is_short_url(&url.parse().unwrap()), ours, "{url} under {base}");
        }
    }

    #[test]
    fn the_base_path_appears_once() {
        let (site, code) = (site("https://s.example.com/go/"), Code::parse("menü/1").unwrap());
        assert_eq!(site.short_url(DomainId::MAIN, &code), "https://s.example.com/go/men%C3%BC/1");
        assert_eq!(site.short_url(DomainId(1), &code), "https://xn--bcher-kva.example/men%C3%BC/1");
    }

    #[test]
    fn a_block_covers_subdomains_and_nothing_else() {
        let site = site("https://s.example.com");
        assert!(site.blocks("https://bad.example/") && site.blocks("http://a.b.bad.example.:81/x"));
        assert!(
            !site.blocks("https://notbad.example/") && !site.blocks("https://ok.example/?u=//bad.example")
        );
    }
}
