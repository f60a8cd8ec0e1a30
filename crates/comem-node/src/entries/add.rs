//! Adding one entry, or many.

use std::sync::LazyLock;

use axum::extract::Request;
use axum::response::Response;
use comem_client::{AddEntry, Added, ApiError, Method, Operation, build};
use comem_core::{Patch, Row, Target, field};
use schemars::JsonSchema;
use serde_json::Value;

use crate::api::{Api, Description, Shape, json_body, json_response};
use crate::links::{self, PlannedLink};
use crate::{Node, Reader, Writer, fields, search, when};

/// How many entries of one request share a job, so that other writes get their turn.
const ENTRIES_PER_JOB: usize = 512;
/// What the node adds to an entry. Passing over these lets a client post an entry that it has read.
const DERIVED_FIELDS: [&str; 9] = [
    "id",
    "author",
    "author_key",
    "updated",
    "deleted",
    "conflicts",
    "similar",
    "score",
    "snippet",
];

static SHAPE: LazyLock<Shape> = LazyLock::new(Shape::of::<AddEntry>);

/// Adds one entry (an object) or many (an array), and answers in the same shape.
///
/// An entry whose key exists in its topic is replaced, keeping the fields not given. If one of many is refused, none is
/// added.
#[derive(JsonSchema)]
#[schemars(untagged, rename = "AddEntries")]
#[expect(dead_code, reason = "it only describes the route")]
enum OneOrMany<T> {
    One(T),
    Many(Vec<T>),
}

pub(super) fn routes(api: &mut Api) {
    api.custom(
        Description::new::<OneOrMany<AddEntry>, OneOrMany<Added>>(Method::Post, AddEntry::PATH),
        post,
    );
}

async fn post(node: Node, request: Request) -> Result<Response, ApiError> {
    let shared = SHAPE.query(request.uri().query())?;
    let decode = move |mut value: Value| {
        if let Value::Object(fields) = &mut value {
            fields.retain(|name, value| {
                !(DERIVED_FIELDS.contains(&name.as_str()) || name == "kind" && value == "memory")
            });
            for (name, value) in &shared {
                fields.entry(name).or_insert_with(|| value.clone());
            }
        }
        SHAPE.decode::<AddEntry>(value)
    };
    match json_body(request).await? {
        Value::Array(items) => {
            node.blocking(move |node| {
                let requests = items
                    .into_iter()
                    .enumerate()
                    .map(|(at, item)| decode(item).map_err(numbered(at)));
                Ok(json_response(&add_many(node, requests.collect::<Result<_, _>>()?)?))
            })
            .await
        }
        one => Ok(json_response(&add(node, decode(one)?).await?)),
    }
}

fn numbered(index: usize) -> impl Fn(ApiError) -> ApiError {
    move |error| error.at(format!("entry {}", index + 1))
}

struct Plan {
    target: Target,
    patch: Patch,
    links: Vec<PlannedLink>,
}

fn plan(reader: &Reader, request: &AddEntry) -> Result<Plan, ApiError> {
    if request.content.trim().is_empty() {
        return Err(ApiError::invalid("the content is empty; say what to remember"));
    }
    let place = reader.target(request.team.as_deref(), request.topic.as_deref())?;
    let (target, old) = match request.key.as_deref() {
        None => (place.fresh()?, None),
        Some("") => return Err(ApiError::invalid("the key is empty; give one, or leave it out")),
        Some(key) => (place.keyed(key), reader.locate(&place.keyed(key))?.1),
    };
    let mut patch = fields::patch(&request.fields, old.as_ref(), reader.now)?
        .set(field::CONTENT, &*request.content);
    if let Some(created) = &request.created {
        patch = patch.set(field::CREATED, when::past(created, reader.now)?);
    }
    let links = request
        .links
        .iter()
        .map(|link| reader.plan_link(&place, link))
        .collect::<Result<Vec<_>, _>>()?;
    links.iter().for_each(|link| link.add_to(&mut patch));
    if let Some(old) = &old {
        links::check_distinct(old.id, &links)?;
        super::edit::revive(&mut patch, old, reader.now);
    }
    Ok(Plan { target, patch, links })
}

fn write(writer: &mut Writer<'_>, request: &AddEntry, allow_secret: bool) -> Result<Row, ApiError> {
    let Plan { target, patch, links } = plan(&writer.reader(), request)?;
    let written = writer.put(target, &patch, allow_secret)?;
    writer.link_back(written.id, &links)?;
    Ok(written.row)
}

fn check(node: &Node, reader: &Reader, request: &AddEntry) -> Result<(), ApiError> {
    let Plan { target, patch, .. } = plan(reader, request)?;
    reader.check_put(node, &target, &patch, request.allow_secret)
}

async fn add(node: Node, request: AddEntry) -> Result<Added, ApiError> {
    let look = |node: &Node, row: Row| node.blocking(move |node| Ok(search::similar(node, &row)));
    let written = node.write(move |writer| {
        let is_first = writer.replica.view().cursor() == writer.node.view().cursor();
        let row = write(writer, &request, request.allow_secret)?;
        // The search goes on while the commit waits for the disk, unless it would miss that commit's earlier writes.
        let early = is_first.then(|| look(writer.node, row.clone()));
        Ok((writer.reader().entry(&row)?, row, early))
    });
    let (entry, row, early) = written.await?;
    Ok(build!(Added { entry, similar: early.unwrap_or_else(|| look(&node, row)).await? }))
}

/// Checks every entry before it writes any. It blocks.
fn add_many(node: &Node, requests: Vec<AddEntry>) -> Result<Vec<Added>, ApiError> {
    let reader = node.reader();
    for (at, request) in requests.iter().enumerate() {
        check(node, &reader, request).map_err(numbered(at))?;
    }
    let mut added = Vec::with_capacity(requests.len());
    let mut requests = requests.into_iter();
    while requests.len() > 0 {
        let part: Vec<AddEntry> = requests.by_ref().take(ENTRIES_PER_JOB).collect();
        let rows = node.write_blocking(move |writer| {
            // The search for secrets has been done, off the writer's thread.
            part.iter().map(|request| write(writer, request, true)).collect::<Result<Vec<_>, _>>()
        });
        let rows = rows.map_err(|error| match added.len() {
            0 => error,
            count => error.at(format!("after {count} entries had been added")),
        })?;
        added
            .extend(node.reader().entries(&rows)?.into_iter().map(|entry| build!(Added { entry })));
    }
    Ok(added)
}
