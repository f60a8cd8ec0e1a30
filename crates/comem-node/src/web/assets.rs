//! The page's files, built into the program.

use std::sync::LazyLock;

use axum::extract::Path;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use comem_client::ApiError;
use data_encoding::HEXLOWER;
use sha2::{Digest, Sha256};

use crate::api::error_response;

macro_rules! files {
    ($($name:literal),+ $(,)?) => { &[$(($name, include_str!(concat!("../../page/", $name)))),+] };
}

/// Style sheets apply in this order.
const FILES: &[(&str, &str)] = files![
    "icon.svg",
    "styles/base.css",
    "styles/controls.css",
    "styles/shell.css",
    "styles/memories.css",
    "styles/views.css",
    "main.js",
    "lib/actions.js",
    "lib/api.js",
    "lib/chinese.js",
    "lib/dom.js",
    "lib/format.js",
    "lib/language.js",
    "lib/live.js",
    "lib/node.js",
    "lib/rights.js",
    "lib/router.js",
    "lib/screen.js",
    "lib/storage.js",
    "lib/store.js",
    "lib/theme.js",
    "parts/basics.js",
    "parts/conflict.js",
    "parts/dialog.js",
    "parts/history.js",
    "parts/icons.js",
    "parts/links.js",
    "parts/publish.js",
    "parts/text.js",
    "parts/topic-field.js",
    "views/decisions.js",
    "views/editor.js",
    "views/entry.js",
    "views/grid.js",
    "views/health.js",
    "views/inbox.js",
    "views/invites.js",
    "views/memories.js",
    "views/shell.js",
    "views/tasks.js",
    "views/team.js",
];

/// Part of each file's address, so that a browser can keep the files until an upgrade changes them.
static VERSION: LazyLock<String> = LazyLock::new(|| {
    let digest = FILES.iter().fold(Sha256::new(), |digest, (_, text)| digest.chain_update(text));
    HEXLOWER.encode(&digest.finalize()[..6])
});

/// It names every module, so that the browser need not find them one import at a time.
static INDEX: LazyLock<String> = LazyLock::new(|| {
    let link = |(name, _): &(&str, &str)| {
        let relation = match name.rsplit_once('.')?.1 {
            "css" => "stylesheet",
            "js" => "modulepreload",
            _ => return None,
        };
        Some(format!(r#"<link rel="{relation}" href="/assets/VERSION/{name}">"#))
    };
    let links: String = FILES.iter().filter_map(link).collect();
    include_str!("../../page/index.html")
        .replace("<!-- ASSETS -->", &links)
        .replace("VERSION", &VERSION)
});

pub(super) async fn index() -> Response {
    ([(header::CONTENT_TYPE, "text/html; charset=utf-8")], INDEX.as_str()).into_response()
}

pub(super) async fn file(Path((version, wanted)): Path<(String, String)>) -> Response {
    let Some((name, text)) = FILES.iter().find(|(name, _)| *name == wanted && version == *VERSION)
    else {
        return error_response(ApiError::not_found("the page has no such file; reload it"));
    };
    let kind = match name.rsplit_once('.') {
        Some((_, "css")) => "text/css; charset=utf-8",
        Some((_, "svg")) => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    ([(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, "max-age=31536000, immutable")], *text)
        .into_response()
}
