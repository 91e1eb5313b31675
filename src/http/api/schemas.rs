//! Shapes that several operations share, and those that differ in the document from the type that reads them.

use serde::Deserialize;
use utoipa::openapi::schema::{AnyOfBuilder, ObjectBuilder, Schema, SchemaType, Type};
use utoipa::openapi::{Ref, RefOr};
use utoipa::{IntoParams, PartialSchema, ToSchema};

use crate::domain::link::LinkFields;
use crate::domain::page::Window;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The default is 50.
    #[param(minimum = 1, maximum = 1000)]
    pub limit: Option<u32>,
    /// The `nextCursor` of the page before.
    pub cursor: Option<String>,
}

impl Paging {
    pub fn window(&self) -> Window<'_> {
        Window { cursor: self.cursor.as_deref(), limit: self.limit }
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Named {
    pub name: String,
}

/// [`LinkFields`], of which creating needs `url` and editing takes only some.
macro_rules! link_bodies {
    ($($name:ident: requires $required:expr, omits $omitted:expr;)*) => {$(
        pub struct $name;

        impl PartialSchema for $name {
            fn schema() -> RefOr<Schema> {
                link_fields(&$required, &$omitted)
            }
        }

        impl ToSchema for $name {
            fn schemas(schemas: &mut Vec<(String, RefOr<Schema>)>) {
                LinkFields::schemas(schemas);
            }
        }
    )*};
}

link_bodies! {
    NewLink: requires ["url"], omits [];
    LinkEdit: requires [], omits ["style", "length", "reuse", "domain"];
}

/// A batch is taken whatever its entries are, since each fails alone.
pub struct BatchEntry;

impl PartialSchema for BatchEntry {
    fn schema() -> RefOr<Schema> {
        let other = ObjectBuilder::new()
            .schema_type(SchemaType::AnyValue)
            .description(Some("Anything else gets an error in its place."));
        Schema::AnyOf(AnyOfBuilder::new().item(Ref::from_schema_name(NewLink::name())).item(other).build())
            .into()
    }
}

impl ToSchema for BatchEntry {}

fn link_fields(required: &[&str], omitted: &[&str]) -> RefOr<Schema> {
    let mut schema = LinkFields::schema();
    if let RefOr::T(Schema::Object(object)) = &mut schema {
        object.properties.retain(|name, _| !omitted.contains(&name.as_str()));
        object.required = required.iter().map(|name| (*name).to_owned()).collect();
        let url = ObjectBuilder::new().schema_type(Type::String).description(Some("The target."));
        object.properties.insert("url".into(), url.examples(["https://example.com/"]).into());
    }
    schema
}
