//! The web page: who gets in, the text that it is given, and the page itself in a browser.

mod access;
mod in_browser;
mod text;
