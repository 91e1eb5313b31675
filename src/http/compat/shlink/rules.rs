//! Shlink's redirect rules and ours. Whatever one side can't say is refused, so no rule is ever loosened.

use serde::{Deserialize, Serialize};

use crate::domain::link::{Conditions, Rule};
use crate::domain::target::Target;
use crate::domain::visitor::{Country, Device, Os};
use crate::domain::{Error, Result};

/// A Shlink condition has one value, so each combination of our lists' values is a rule of its own.
const MAX_EXPANDED_RULES: usize = 1000;

const SYSTEMS: [(&str, Os); 6] = [
    ("android", Os::Android),
    ("ios", Os::Ios),
    ("windows", Os::Windows),
    ("macos", Os::MacOs),
    ("linux", Os::Linux),
    ("chromeos", Os::ChromeOs),
];

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TheirRule {
    long_url: String,
    #[serde(skip_deserializing)]
    priority: usize,
    conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Condition {
    r#type: String,
    match_key: Option<String>,
    match_value: Option<String>,
}

pub fn ours(theirs: Vec<TheirRule>) -> Result<Vec<Rule>> {
    let translate = |rule: TheirRule| {
        let mut when = Conditions::default();
        for condition in &rule.conditions {
            add(&mut when, condition).ok_or_else(|| {
                let (kind, value) = (&condition.r#type, condition.match_value.as_deref().unwrap_or_default());
                let detail = format!(
                    "Linklet can't express the condition {kind:.40} {value:.40?}. A rule may have one each of \
                     device, language, geolocation-country-code, before-date and after-date, and any query-param"
                );
                Error::invalid("unsupported", detail).on("redirectRules")
            })?;
        }
        Ok(Rule { when, url: Target::stored(rule.long_url) })
    };
    theirs.into_iter().map(translate).collect()
}

fn add(when: &mut Conditions, condition: &Condition) -> Option<()> {
    fn once<T>(place: &mut Option<T>, value: T) -> Option<()> {
        place.replace(value).is_none().then_some(())
    }
    let value = condition.match_value.as_deref()?;
    match (condition.r#type.as_str(), value.to_lowercase().as_str()) {
        ("device", "desktop") => once(&mut when.device, vec![Device::Desktop]),
        ("device", "mobile") => once(&mut when.device, vec![Device::Mobile, Device::Tablet]),
        ("device", system) => once(&mut when.os, vec![SYSTEMS.iter().find(|(name, _)| *name == system)?.1]),
        ("language", _) => once(&mut when.language, vec![value.replace('_', "-")]),
        ("geolocation-country-code", _) => once(&mut when.country, vec![Country::parse(value.as_bytes())?]),
        ("before-date", _) => once(&mut when.before, value.parse().ok()?),
        ("after-date", _) => once(&mut when.after, value.parse().ok()?),
        ("query-param", _) => {
            let query = when.query.get_or_insert_default();
            query.insert(condition.match_key.clone()?, value.into()).is_none().then_some(())
        }
        _ => None,
    }
}

pub fn theirs(ours: &[Rule]) -> Result<Vec<TheirRule>> {
    let inexpressible = || {
        let detail = "This link has rules that Shlink's API can't express: use Linklet's dashboard or API";
        Error::conflict("unsupported", detail)
    };
    let mut rules = Vec::new();
    for rule in ours {
        let mut combinations = vec![Vec::new()];
        for choices in choices(&rule.when).ok_or_else(inexpressible)? {
            if rules.len() + combinations.len() * choices.len() > MAX_EXPANDED_RULES {
                return Err(inexpressible());
            }
            let extend = |held: &Vec<Condition>| -> Vec<Vec<Condition>> {
                choices.iter().map(|choice| [&held[..], std::slice::from_ref(choice)].concat()).collect()
            };
            combinations = combinations.iter().flat_map(extend).collect();
        }
        for conditions in combinations {
            rules.push(TheirRule {
                long_url: rule.url.as_str().into(),
                priority: rules.len() + 1,
                conditions,
            });
        }
    }
    Ok(rules)
}

/// One list for each thing that must hold; any condition in a list will do.
fn choices(when: &Conditions) -> Option<Vec<Vec<Condition>>> {
    let is = |kind: &str, value: &str| Condition {
        r#type: kind.into(),
        match_key: None,
        match_value: Some(value.into()),
    };
    let mut all = Vec::new();
    if let Some(devices) = &when.device {
        let has = |device| devices.contains(&device);
        if has(Device::Unknown) || has(Device::Mobile) != has(Device::Tablet) {
            return None;
        }
        let kinds = [(Device::Desktop, "desktop"), (Device::Mobile, "mobile")].into_iter();
        all.push(kinds.filter(|(device, _)| has(*device)).map(|(_, name)| is("device", name)).collect());
    }
    if let Some(systems) = &when.os {
        let name = |os: &Os| Some(is("device", SYSTEMS.iter().find(|(_, own)| own == os)?.0));
        all.push(systems.iter().map(name).collect::<Option<_>>()?);
    }
    all.extend(when.language.iter().map(|tags| tags.iter().map(|tag| is("language", tag)).collect()));
    let country = |country: &Country| is("geolocation-country-code", country.as_str());
    all.extend(when.country.iter().map(|countries| countries.iter().map(country).collect()));
    for (key, value) in when.query.iter().flatten() {
        all.push(vec![Condition { match_key: Some(key.clone()), ..is("query-param", value) }]);
    }
    for (kind, time) in [("after-date", when.after), ("before-date", when.before)] {
        all.extend(time.map(|time| vec![is(kind, &super::date(time))]));
    }
    Some(all)
}
