//! A day's exchange as Markdown. One in Chinese uses the markers of agent-comm-protocol.

use comem_client::tasks::{Exchange, Message, MessageKind, TaskLog};
use jiff::tz::TimeZone;

use crate::output::{entry, words};

/// A word in English and in Chinese.
type Words = (&'static str, &'static str);

pub fn markdown(day: &TaskLog) -> String {
    let mut page = format!("# {}\n", day.date);
    if day.tasks.is_empty() {
        page += "\nNo messages.\n";
    }
    for exchange in &day.tasks {
        let task = &exchange.task;
        let to = task.assignee.as_deref().map_or_else(|| "*".to_owned(), literal);
        let (id, place) = (entry::short_id(&task.entry.id), literal(&entry::place(&task.entry)));
        page += &format!("\n## {id} {place}: {} → {to} ({})\n", literal(&task.sender), task.state);
        let texts = exchange.messages.iter().filter_map(|message| message.text.as_deref());
        let in_chinese = texts.chain([task.entry.content.as_str()]).any(is_chinese);
        for message in &exchange.messages {
            page += &section(exchange, message, in_chinese);
        }
    }
    page
}

fn section(Exchange { task, .. }: &Exchange, message: &Message, in_chinese: bool) -> String {
    let pick = |(english, chinese): Words| if in_chinese { chinese } else { english };
    let (marker, text_label): (Words, Words) = match message.kind {
        MessageKind::Task => (("Task", "【牧者指令】"), ("Task", "任务")),
        MessageKind::Claim => (("Claimed", "【确认】已认领"), ("Note", "备注")),
        MessageKind::Ack => (("Acknowledged", "【确认】收到"), ("Note", "备注")),
        MessageKind::Status => (("Status", "【状态汇报】"), ("Status", "状态")),
        MessageKind::Result => (("Done", "【完成】"), ("Result", "结果")),
        MessageKind::Failure => (("Failed", "【异常】"), ("Problem", "问题")),
        MessageKind::Confirm => (("Confirmed", "【确认】结果已验收"), ("Note", "备注")),
        MessageKind::Cancel => (("Cancelled", "【牧者指令】取消"), ("Note", "备注")),
        MessageKind::Overdue => (("Overdue", "【异常】超时"), ("Note", "备注")),
        _ => (("Retried", "重试"), ("Note", "备注")),
    };
    let is_task = message.kind == MessageKind::Task;
    let percent = message.percent.filter(|_| message.kind != MessageKind::Result);
    let fields = [
        (text_label, message.text.clone()),
        (("Requirements", "要求"), task.requirements.clone().filter(|_| is_task)),
        (("Deadline", "截止"), task.deadline.filter(|_| is_task).map(words::local)),
        (("Progress", "当前进度"), percent.map(|percent| format!("{percent}%"))),
        (("ETA", "预计完成"), message.eta.map(words::local)),
    ];
    let files = message.files.iter().map(|path| (("File", "输出文件"), Some(path.clone())));
    let time = TimeZone::system().to_datetime(message.time).strftime("%H:%M:%S");
    let mut text = format!("\n### {} {time} {}\n", pick(marker), literal(&message.author));
    for (label, value) in fields.into_iter().chain(files) {
        if let Some(value) = value {
            text += &format!("- {}{}{}\n", pick(label), pick((": ", "：")), literal(&value));
        }
    }
    text
}

/// Text that stays inside its list item, and starts no heading, link or HTML of its own.
fn literal(text: &str) -> String {
    let escape = |line: &str| line.replace('\\', "\\\\").replace('<', "\\<").replace('[', "\\[");
    let lines = text.trim().split(['\n', '\r']).filter(|line| !line.trim().is_empty()).map(escape);
    lines.collect::<Vec<_>>().join(" ⏎ ")
}

/// Japanese has the same characters, but kana too.
fn is_chinese(text: &str) -> bool {
    text.contains(|next| matches!(next, '\u{3400}'..='\u{9fff}'))
        && !text.contains(|next| matches!(next, '\u{3040}'..='\u{30ff}'))
}
