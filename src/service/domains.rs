//! Custom domains: admins register and assign them, and each workspace chooses its default.

use serde::{Deserialize, Serialize};
use serde_with::rust::double_option;
use utoipa::ToSchema;

use super::Service;
use crate::clock;
use crate::domain::caller::{Caller, Right};
use crate::domain::site::{Domain, Site, parse_host};
use crate::domain::target::Target;
use crate::domain::{DomainId, Error, Result, WorkspaceId};
use crate::store::Write;

#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct DomainFields {
    /// In Unicode or punycode. Required to create a domain, and can't be changed.
    pub name: Option<String>,
    /// Where a visit to the bare domain goes.
    #[serde(default, with = "double_option")]
    #[schema(value_type = Option<String>)]
    pub root_redirect: Option<Option<String>>,
    /// Where a visit to an unknown code goes.
    #[serde(default, with = "double_option")]
    #[schema(value_type = Option<String>)]
    pub not_found_redirect: Option<Option<String>>,
    /// The ids of the workspaces that may create links on it. At first, the caller's.
    pub workspaces: Option<Vec<String>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Domain)]
pub struct DomainView {
    /// The same as `name`.
    pub id: String,
    /// In punycode.
    pub name: String,
    pub unicode_name: String,
    pub root_redirect: Option<String>,
    pub not_found_redirect: Option<String>,
    /// Only an admin sees workspaces other than their own.
    pub workspaces: Vec<String>,
    /// Whether the caller's workspace puts new links on it.
    pub is_default: bool,
}

fn view(caller: &Caller, site: &Site, domain: &Domain) -> DomainView {
    let text = |target: &Option<Target>| target.as_ref().map(|target| target.as_str().to_owned());
    let visible = domain.workspaces.iter().filter(|&&workspace| caller.sees(workspace));
    DomainView {
        id: domain.name.clone(),
        name: domain.name.clone(),
        unicode_name: idna::domain_to_unicode(&domain.name).0,
        root_redirect: text(&domain.root_redirect),
        not_found_redirect: text(&domain.not_found_redirect),
        workspaces: visible.map(|workspace| workspace.0.to_string()).collect(),
        is_default: site.default_domain(caller.workspace) == domain.id,
    }
}

fn registered<'a>(site: &'a Site, name: &str) -> Result<&'a Domain> {
    let domain = site.domain_named(name).and_then(|id| site.domain(id));
    domain.filter(|domain| !domain.removed).ok_or_else(|| Error::not_found("domain"))
}

impl Service {
    /// The domains that the caller's workspace may use; for an admin, all.
    pub fn domains(&self, caller: &Caller) -> Result<Vec<DomainView>> {
        caller.require(Right::Read)?;
        let site = self.resolver.site();
        let shown = site.domains().filter(|domain| {
            !domain.removed && (caller.is_admin() || site.may_use(caller.workspace, domain.id))
        });
        let mut views: Vec<DomainView> = shown.map(|domain| view(caller, &site, domain)).collect();
        views.sort_by(|one, other| one.name.cmp(&other.name));
        Ok(views)
    }

    /// Whether this site answers for a host. It needs no caller: a proxy asks before it gets a certificate.
    pub async fn serves_host(&self, name: &str) -> Result<bool> {
        self.resolver.ensure_current().await?;
        let site = self.resolver.site();
        Ok(site.domain_named(name) == Some(DomainId::MAIN) || registered(&site, name).is_ok())
    }

    pub async fn add_domain(&self, caller: &Caller, fields: DomainFields) -> Result<DomainView> {
        caller.require(Right::Admin)?;
        let name =
            parse_host(fields.name.as_deref().unwrap_or_default()).map_err(|error| error.on("name"))?;
        let taken = |why| Error::conflict("domain_taken", format!("{name} {why}")).on("name");
        if name == self.resolver.site().base.host() {
            return Err(taken("is the main domain"));
        }
        // Such a domain would take the dashboard and the API away from whoever is on this machine.
        if name == "localhost" || name.starts_with('[') || name.parse::<std::net::Ipv4Addr>().is_ok() {
            return Err(
                Error::invalid("invalid_host", "A domain can't be localhost or an IP address").on("name")
            );
        }
        let mut write = self.store.write().await?;
        let id =
            write.add_domain(&name, clock::now()).await?.ok_or_else(|| taken("is already registered"))?;
        let known = self.resolver.site().domain(id).cloned();
        let fresh = Domain {
            id,
            name,
            root_redirect: None,
            not_found_redirect: None,
            removed: false,
            workspaces: Vec::new(),
        };
        let mut domain = known.map_or(fresh, |returning| Domain { removed: false, ..returning });
        if caller.workspace != WorkspaceId::ANONYMOUS && !domain.workspaces.contains(&caller.workspace) {
            domain.workspaces.push(caller.workspace);
        }
        let view = self.save_domain(caller, write, domain, fields).await?;
        // A node that has not heard of it would take its host for the main domain.
        self.resolver.wait_for_other_nodes().await;
        Ok(view)
    }

    pub async fn edit_domain(&self, caller: &Caller, name: &str, fields: DomainFields) -> Result<DomainView> {
        let (write, domain) = self.lock_domain(caller, name).await?;
        if fields.name.as_deref().is_some_and(|name| parse_host(name).as_ref() != Ok(&domain.name)) {
            return Err(Error::invalid("invalid_option", "A domain's name can't be changed").on("name"));
        }
        self.save_domain(caller, write, domain, fields).await
    }

    /// Its host answers 404 from now on. Its links stay, and work again if it is registered again.
    pub async fn remove_domain(&self, caller: &Caller, name: &str) -> Result<()> {
        let (write, domain) = self.lock_domain(caller, name).await?;
        self.save_domain(caller, write, Domain { removed: true, ..domain }, DomainFields::default())
            .await
            .map(drop)
    }

    /// `None` is the main domain.
    pub async fn choose_default_domain(&self, caller: &Caller, name: Option<&str>) -> Result<()> {
        caller.require(Right::Manage)?;
        let site = self.resolver.site();
        let domain = name.map_or(Some(DomainId::MAIN), |name| site.domain_named(name));
        let domain = domain
            .filter(|&domain| site.may_use(caller.workspace, domain))
            .ok_or_else(|| Error::not_found("domain"))?;
        let mut write = self.store.write().await?;
        write.set_default_domain(caller.workspace, domain).await?;
        self.commit(write).await
    }

    /// The domain as it is now, which can't change while the transaction is open.
    async fn lock_domain(&self, caller: &Caller, name: &str) -> Result<(Write, Domain)> {
        caller.require(Right::Admin)?;
        let write = self.store.write().await?;
        self.resolver.catch_up().await?;
        Ok((write, registered(&self.resolver.site(), name)?.clone()))
    }

    async fn save_domain(
        &self,
        caller: &Caller,
        mut write: Write,
        mut domain: Domain,
        fields: DomainFields,
    ) -> Result<DomainView> {
        let site = self.resolver.site();
        for (place, given, field) in [
            (&mut domain.root_redirect, fields.root_redirect, "rootRedirect"),
            (&mut domain.not_found_redirect, fields.not_found_redirect, "notFoundRedirect"),
        ] {
            let Some(given) = given else { continue };
            *place = given
                .map(|url| Target::parse(&url, &self.config.target_rules, &site))
                .transpose()
                .map_err(|error| error.on(field))?;
            if place
                .as_ref()
                .is_some_and(|target| crate::domain::target::Parts::of(target.as_str()).host() == domain.name)
            {
                return Err(Error::invalid(
                    "target_loop",
                    format!("{field} must not lead to the domain itself"),
                )
                .on(field));
            }
        }
        let unknown = || {
            Error::invalid("unknown_workspace", "workspaces must be ids of workspaces that exist")
                .on("workspaces")
        };
        if let Some(ids) = fields.workspaces {
            let ids: Result<std::collections::BTreeSet<i64>, _> = ids.iter().map(|id| id.parse()).collect();
            domain.workspaces = ids.map_err(|_| unknown())?.into_iter().map(WorkspaceId).collect();
        }
        if !write.save_domain(&domain).await? {
            return Err(unknown());
        }
        self.commit(write).await?;
        Ok(view(caller, &self.resolver.site(), &domain))
    }
}
