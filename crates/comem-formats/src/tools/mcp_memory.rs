//! The knowledge graph of `@modelcontextprotocol/server-memory`: its `memory.jsonl`, or the answer of `read_graph`.
//!
//! Each entity, each of its observations and each relation becomes a memory that reads as a sentence.

use std::io;

use serde_json::Value;

use crate::json::JsonFile;
use crate::loose::{Loose, scalar};
use crate::reading::{Item, Link, Name, Reading, Source, key_by_content};

/// The relation from a fact to the entity that it is about.
const ABOUT: &str = "about";

pub(crate) fn recognises(record: &Loose) -> bool {
    is_entity(record) || is_relation(record)
}

fn is_entity(record: &Loose) -> bool {
    record.has("name") && (record.has("entitytype") || record.has("observations"))
}

fn is_relation(record: &Loose) -> bool {
    record.has("from") && record.has("to") && record.has("relationtype")
}

pub(crate) fn read(source: &Source, file: &JsonFile, reading: &mut Reading) -> io::Result<()> {
    file.read(source, reading, |mut record, reading| {
        let stated = record.fields.text(&["type"]).map(|kind| kind.to_lowercase());
        let outcomes = if is_relation(&record.fields) || stated.as_deref() == Some("relation") {
            vec![relation(record.fields)]
        } else {
            entity(record.fields)
        };
        for outcome in outcomes {
            reading.record(source, record.line, outcome);
        }
    })
}

fn entity(mut record: Loose) -> Vec<Result<Item, String>> {
    let Some(name) = record.text(&["name"]) else {
        return vec![Err("it is neither an entity with a \"name\" nor a relation".to_owned())];
    };
    let kind = record.text(&["entitytype"]);
    let observations = match record.take("observations") {
        Some(Value::Array(observations)) => observations,
        other => other.into_iter().collect(),
    };
    let about_it = |content: String| {
        let mut item = Item::default();
        item.draft.content = content;
        item.draft.fields.meta.insert("entity".to_owned(), name.as_str().into());
        item.draft.fields.category.clone_from(&kind);
        item
    };
    let mut entity =
        about_it(kind.as_ref().map_or(name.clone(), |kind| format!("{name} ({kind})")));
    entity.draft.fields.type_ = Some("entity".to_owned());
    entity.draft.fields.meta.extend(record.rest());
    entity.draft.address.key = Some(key_of(&name));
    entity.names.push(Name::Key(key_of(&name)));

    let fact = |observation: &Value| {
        let text = scalar(observation).filter(|text| !text.is_empty());
        let text = text.ok_or_else(|| format!("an observation of \"{name}\" holds no text"))?;
        let mut item = about_it(format!("{name}: {text}"));
        item.links.push(Link::new(Name::Key(key_of(&name)), ABOUT));
        key_by_content(&mut item.draft, &[]);
        Ok(item)
    };
    std::iter::once(Ok(entity)).chain(observations.iter().map(fact)).collect()
}

fn relation(mut record: Loose) -> Result<Item, String> {
    let mut needed = |name, shown| {
        record.text(&[name]).ok_or_else(|| format!("the relation has no \"{shown}\""))
    };
    let (from, to) = (needed("from", "from")?, needed("to", "to")?);
    let kind = needed("relationtype", "relationType")?;
    let mut item = Item::default();
    item.draft.content = format!("{from} {} {to}", kind.replace('_', " "));
    item.draft.fields.type_ = Some("relation".to_owned());
    item.draft.fields.meta = record.rest();
    item.links =
        vec![Link::new(Name::Key(key_of(&from)), ABOUT), Link::new(Name::Key(key_of(&to)), kind)];
    key_by_content(&mut item.draft, &[]);
    Ok(item)
}

fn key_of(entity: &str) -> String {
    format!("entity:{entity}")
}
