//! Getting the model ready when `config set model` names one.

use comem_node::search::{Download, install_model};
use indicatif::{ProgressBar, ProgressStyle};

use crate::context::Context;
use crate::output::note;

const BAR: &str = "{msg} {wide_bar} {bytes}/{total_bytes} {bytes_per_sec}";

/// Downloads or reads the model that `value` names, and gives the value to store.
pub async fn prepare_model(context: &Context, value: &str) -> anyhow::Result<String> {
    let (home, value) = (context.agent()?.home().clone(), value.to_owned());
    // The bar hides itself where stderr is not a terminal.
    let bar = if context.json { ProgressBar::hidden() } else { ProgressBar::no_length() };
    bar.set_style(ProgressStyle::with_template(BAR)?);
    let install = move || {
        let installed = install_model(&home, &value, &mut |Download { file, done, total }| {
            if done == 0 {
                if bar.is_hidden() {
                    note!("Fetching {file}…");
                }
                bar.set_message(file);
                bar.reset();
            }
            bar.set_length(total.unwrap_or(done));
            bar.set_position(done);
        });
        bar.finish_and_clear();
        installed
    };
    Ok(tokio::task::spawn_blocking(install).await??)
}
