//! Turns a Markdown note into memories.

mod cut;
pub mod front_matter;
mod marks;

use std::io;
use std::sync::LazyLock;

use comem_client::files::{Audience, Draft};
use jiff::Timestamp;
use jiff::civil::{Date, Time};
use regex::Regex;
use serde_json::{Map, Value};

pub(crate) use self::cut::{Grain, Piece, cut};
use crate::author::{ORIGIN_AUTHOR, set_origin_author};
use crate::dates::{Dates, day_in};
use crate::loose::{Loose, scalar};
use crate::pattern;
use crate::reading::{Item, Link, Name, Reading, Source, key_by_content};
use crate::text::TextFile;

/// A heading with nothing under it states something if it has this many words. Han characters count as half.
const STATEMENT_WORDS: usize = 4;

static GENERATED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?s)<!-- *openclaw:dreaming:[a-z]+:start *-->.*?<!-- *openclaw:dreaming:[a-z]+:end *-->",
    )
});
/// Text that is pasted from a web page has a no-break space after its marks, where Markdown wants a plain one.
static PASTED_MARK: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^([ \t]*(?:#{1,6}|[-*+]|[0-9]+[.)]))\x{a0}"));
static CLOCK_IN_HEADING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:[0-9-]{10}[ T])?\[?([0-9]{1,2}):([0-9]{2})(?: ?([AaPp])[Mm])?"));

/// A note that is ready to be cut. A tool's reader may adjust it first.
pub(crate) struct Note<'a> {
    source: &'a Source,
    pub text: String,
    /// Where the text goes on after its front matter.
    pub body: usize,
    /// The fields that all of its memories share.
    pub template: Draft,
    /// It is put before headings that do not start with it.
    pub title: Option<String>,
    pub day: Option<Date>,
    pub grain: Grain,
    /// What links may call it. They lead to its first memory.
    pub names: Vec<Name>,
    /// The line of the JSON record that holds this text.
    pub embedded_at: Option<u64>,
    /// Why text that holds U+FFFD is left out, if the file was damaged.
    damage: Option<String>,
}

/// What a tool's reader makes of a piece.
pub(crate) enum Choice {
    Keep,
    /// The tool wrote it, and it says nothing that is not kept in another way.
    Ignore,
    Skip(&'static str),
}

pub(crate) fn read(source: &Source, file: &TextFile, reading: &mut Reading) -> io::Result<()> {
    Note::open(source, file, reading.dates)?.read(reading, |_, _| Choice::Keep);
    Ok(())
}

impl<'a> Note<'a> {
    pub fn open(source: &'a Source, file: &TextFile, dates: &Dates) -> io::Result<Self> {
        let mut note = Self::open_plain(source, file)?;
        note.read_front_matter(dates);
        Ok(note)
    }

    /// Leaves the front matter to the caller.
    pub fn open_plain(source: &'a Source, file: &TextFile) -> io::Result<Self> {
        let whole = file.read_whole()?;
        let mut note = Self::new(source, whole.text);
        note.damage = whole.damaged.then(|| file.damage());
        let modified = source.path.metadata()?.modified().ok();
        note.template.first_seen.time = modified.and_then(|time| Timestamp::try_from(time).ok());
        Ok(note)
    }

    pub fn parse(source: &'a Source, text: String, dates: &Dates) -> Self {
        let mut note = Self::new(source, text);
        note.read_front_matter(dates);
        note
    }

    fn new(source: &'a Source, text: String) -> Self {
        let text = PASTED_MARK.replace_all(&text, "$1 ").into_owned();
        let mut template = Draft::default();
        template.address.audience = source.audience;
        Self {
            source,
            text,
            body: 0,
            template,
            title: None,
            day: day_in(source.name()),
            grain: Grain::Blocks,
            names: vec![Name::note(&source.relative), Name::note(source.name())],
            embedded_at: None,
            damage: None,
        }
    }

    fn read_front_matter(&mut self, dates: &Dates) {
        if let Some((fields, length)) = front_matter::split(&self.text) {
            self.body = length;
            self.apply(fields, dates);
        }
    }

    /// Takes the fields of the front matter.
    pub fn apply(&mut self, fields: Map<String, Value>, dates: &Dates) {
        let mut fields = Loose::forgiving(fields);
        let names = ["title", "name", "permalink"].iter().filter_map(|name| fields.peek(name));
        self.names.extend(names.map(|name| Name::note(&name)));
        // Claude Code keeps one fact in each file, with a name and a description.
        let one_fact = fields.has("name") && fields.has("description");
        let template = &mut self.template;
        // A forgiving reader leaves what it cannot read for `meta`, and never fails.
        let _ = fields.fill(template, dates);
        let author = fields.text(&["author", "agent"]);
        if one_fact && template.fields.title.is_none() {
            template.fields.title = fields.text(&["description"]);
            self.grain = Grain::Whole;
        } else {
            self.title.clone_from(&template.fields.title);
        }
        template.fields.meta = fields.rest();
        if one_fact && template.fields.type_.is_none() {
            template.fields.type_ = template.fields.meta.remove("type").as_ref().and_then(scalar);
        }
        set_origin_author(template, author);
    }

    /// Cuts the note. `adjust` may change each memory before it gets its key, or leave it out.
    pub fn read(
        mut self,
        reading: &mut Reading,
        mut adjust: impl FnMut(&mut Piece, &mut Item) -> Choice,
    ) {
        self.blank_generated(reading);
        let mut pieces = cut(&self.text[self.body..], self.grain);
        if let (true, Some(title)) = (pieces.is_empty(), &self.template.fields.title) {
            pieces.push(Piece { text: title.clone(), ..Piece::default() });
        } else if pieces.is_empty() && self.body > 0 {
            reading.skip(self.place(1), "it has front matter, but no text");
        }
        let mut names = std::mem::take(&mut self.names);
        let (mut line, mut counted) = (1, 0);
        for mut piece in pieces {
            let offset = (self.body + piece.offset).max(counted);
            line += self.text[counted..offset].matches('\n').count() as u64;
            counted = offset;
            match self.item(&mut piece, line, reading.dates, &mut adjust) {
                Ok(None) => {}
                Ok(Some(mut item)) => {
                    if !names.is_empty() {
                        names.extend(piece.headings.first().map(|title| Name::note(title)));
                    }
                    item.names = std::mem::take(&mut names);
                    reading.item(item);
                }
                Err(why) => reading.skip(self.place(line), why),
            }
        }
    }

    fn place(&self, line: u64) -> String {
        self.source.place(self.embedded_at.unwrap_or(line))
    }

    /// OpenClaw writes hundreds of lines of its own into daily notes.
    fn blank_generated(&mut self, reading: &mut Reading) {
        let mut from = self.body;
        while let Some(range) = GENERATED.find_at(&self.text, from).map(|found| found.range()) {
            let line = 1 + self.text[..range.start].matches('\n').count() as u64;
            reading.skip(
                self.place(line),
                "OpenClaw's dreaming generated this block from other notes",
            );
            let blank = "\n".repeat(self.text[range.clone()].matches('\n').count());
            from = range.start;
            self.text.replace_range(range, &blank);
        }
    }

    fn item(
        &self,
        piece: &mut Piece,
        line: u64,
        dates: &Dates,
        adjust: &mut impl FnMut(&mut Piece, &mut Item) -> Choice,
    ) -> Result<Option<Item>, String> {
        if piece.text.is_empty() {
            let Some(heading) = piece.headings.pop() else {
                return Err("a comment with no text after it".to_owned());
            };
            if !is_statement(&heading) {
                return Err(format!("the heading \"{heading}\" has no text under it"));
            }
            (piece.prose, piece.text, piece.inline) = (heading.clone(), heading, true);
        }
        let mut item = Item { draft: self.template.clone(), ..Item::default() };
        let day = self.date(piece, &mut item.draft, dates);
        for comment in &piece.comments {
            marks::annotate(&mut item.draft, comment, dates)?;
        }
        marks::take_promotion(&mut piece.text, &mut item.draft);
        marks::add_tags(&mut item.draft, marks::hashtags(&piece.prose));
        item.links
            .extend(marks::linked_notes(&piece.prose).into_iter().map(|to| Link::new(to, "")));
        match adjust(piece, &mut item) {
            Choice::Keep => {}
            Choice::Ignore => return Ok(None),
            Choice::Skip(why) => return Err(why.to_owned()),
        }

        let draft = &mut item.draft;
        draft.content = self.content(piece);
        if let Some(damage) = &self.damage
            && draft.content.contains(char::REPLACEMENT_CHARACTER)
        {
            return Err(damage.clone());
        }
        draft.place = self.place(line);
        draft.first_seen.meta.insert("path".to_owned(), self.source.relative.as_str().into());
        draft.first_seen.meta.insert("line".to_owned(), line.into());
        if self.source.audience == Audience::Private {
            draft.address.audience = Audience::Private;
        }
        // The same words on another day, or from another agent, are another memory.
        let author = draft.fields.meta.get(ORIGIN_AUTHOR).and_then(scalar).unwrap_or_default();
        key_by_content(draft, &[&day.map(|day| day.to_string()).unwrap_or_default(), &author]);
        Ok(Some(item))
    }

    /// Dates a memory by the nearest heading that names a day, else by its front matter, else by its file's name.
    fn date(&self, piece: &Piece, draft: &mut Draft, dates: &Dates) -> Option<Date> {
        let headed = piece.headings.iter().rev().find_map(|heading| day_in(heading));
        let day = headed.or(self.day)?;
        if headed.is_some() || draft.created.is_none() {
            let clock = piece.headings.iter().rev().find_map(|heading| clock_in(heading));
            draft.created = dates.local(day.to_datetime(clock.unwrap_or(Time::midnight())));
        }
        Some(day)
    }

    fn content(&self, piece: &Piece) -> String {
        let repeated = |title: &&String| piece.headings.first().unwrap_or(&piece.text) == *title;
        let title = self.title.as_ref().filter(|title| !repeated(title));
        let trail: Vec<&str> = title
            .into_iter()
            .chain(&piece.headings)
            .map(|words| words.trim_end_matches([':', '：']))
            .collect();
        let mut content = trail.join(" > ");
        if !piece.lead_in.is_empty() {
            content += if content.is_empty() { "" } else { ": " };
            content += &piece.lead_in;
        }
        if !content.is_empty() {
            let has_colon = content.trim_end_matches(['*', '_']).ends_with([':', '：']);
            content += if !piece.inline {
                "\n\n"
            } else if has_colon {
                " "
            } else {
                ": "
            };
        }
        content + &piece.text
    }
}

fn is_statement(heading: &str) -> bool {
    let han = heading.chars().filter(|letter| ('\u{3400}'..='\u{9fff}').contains(letter)).count();
    let words =
        heading.split_whitespace().filter(|word| word.contains(char::is_alphabetic)).count();
    words + han / 2 >= STATEMENT_WORDS
}

fn clock_in(heading: &str) -> Option<Time> {
    let found = CLOCK_IN_HEADING.captures(heading)?;
    let hour: i8 = found[1].parse().ok()?;
    let hour = match found.get(3).map(|half| half.as_str()) {
        Some("P" | "p") => hour % 12 + 12,
        Some(_) => hour % 12,
        None => hour,
    };
    Time::new(hour, found[2].parse().ok()?, 0, 0).ok()
}
