//! Tasks as people read them.

use comem_client::tasks::{Task, TaskState};

use crate::output::{self, Line, Style, Table, entry, note, say, words};

/// Prints where a task stands after a write.
pub fn moved(task: &Task) {
    let whom = match (&task.assignee, task.state) {
        (None, TaskState::Open) => " for anyone to claim".to_owned(),
        (Some(name), TaskState::Sent) => format!(" to {name}"),
        (Some(name), _) => format!(", assigned to {name}"),
        (None, _) => String::new(),
    };
    let line = Line::from("Task ").then(entry::id(&task.entry.id)).then(" in ");
    let line = line.with(Style::Bold, entry::place(&task.entry)).then(" is ");
    output::print(line.then(state(task)).then(whom));
    if let Some(hint) = &task.hint {
        note!("hint: {hint}");
    }
}

pub fn table(tasks: &[Task]) {
    if tasks.is_empty() {
        note!("No tasks.");
        return;
    }
    let mut table = Table::new(["ID", "STATE", "FROM", "TO", "DUE", "TASK"]);
    for task in tasks {
        let due = task.deadline.filter(|_| task.state.is_unfinished());
        table.row([
            entry::id(&task.entry.id),
            state(task),
            (&task.sender).into(),
            task.assignee.as_deref().unwrap_or("-").into(),
            due.map_or_else(|| "-".to_owned(), words::relative).into(),
            entry::excerpt(&task.entry.content),
        ]);
    }
    table.print();
}

pub fn details(task: &Task) {
    let several = |items: &[String]| (!items.is_empty()).then(|| items.join(", "));
    let facts = [
        ("id", Some(task.entry.id.clone())),
        ("topic", Some(entry::place(&task.entry))),
        ("from", Some(task.sender.clone())),
        ("to", task.assignee.clone()),
        ("lost claims", several(&task.lost_claims)),
        ("sent", Some(words::local(task.entry.created))),
        ("attempts", (task.attempts > 1).then(|| task.attempts.to_string())),
        ("deadline", task.deadline.map(words::local)),
        ("overdue", task.overdue_reason.clone()),
        ("status", task.status.clone()),
        ("eta", task.eta.filter(|_| task.state.is_unfinished()).map(words::local)),
        ("files", several(&task.files)),
    ];
    let mut table = Table::bare();
    table.row([Style::Dim.on("state"), state(task)]);
    for (name, value) in facts {
        if let Some(value) = value {
            table.row([Style::Dim.on(name), value.into()]);
        }
    }
    table.print();
    say!("\n{}", task.entry.content);
    for (title, text) in [("Requirements", &task.requirements), ("Result", &task.result)] {
        if let Some(text) = text {
            output::print(Line::from("\n").with(Style::Bold, title).then(format!("\n{text}")));
        }
    }
}

fn state(task: &Task) -> Line {
    let style = match task.state {
        TaskState::Done | TaskState::Confirmed => Style::Good,
        TaskState::Failed => Style::Bad,
        TaskState::Cancelled => Style::Dim,
        _ => Style::Plain,
    };
    let mut line = style.on(task.state.as_str());
    if let Some(percent) = task.percent.filter(|_| task.state == TaskState::Working) {
        line = line.then(format!(" ({percent}%)"));
    }
    if task.overdue { line.with(Style::Warning, " (overdue)") } else { line }
}
