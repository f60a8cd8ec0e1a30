//! Aligned columns.

use super::{Line, Style};

const GAP: usize = 2;
/// The last column keeps this much even where the terminal is too narrow for the table.
const MIN_LAST_COLUMN: usize = 24;

/// Rows of `N` cells. On a terminal the last column is cut to fit, so put free text there.
pub struct Table<const N: usize> {
    rows: Vec<[Line; N]>,
    cuts: bool,
}

impl<const N: usize> Table<N> {
    pub fn new(headings: [&str; N]) -> Self {
        Self { rows: vec![headings.map(|heading| Style::Dim.on(heading))], cuts: true }
    }

    /// A table with no headings whose cells are never cut, such as names beside their values.
    pub fn bare() -> Self {
        Self { rows: Vec::new(), cuts: false }
    }

    pub fn row(&mut self, cells: [impl Into<Line>; N]) {
        self.rows.push(cells.map(|cell| cell.into().flattened()));
    }

    pub fn print(self) {
        let columns = super::terminal_width().filter(|_| self.cuts);
        self.lines(columns).into_iter().for_each(super::print);
    }

    fn lines(self, columns: Option<usize>) -> Vec<Line> {
        let widths: [usize; N] = std::array::from_fn(|column| {
            self.rows.iter().map(|row| row[column].width()).max().unwrap_or(0)
        });
        let lay_out = |row: [Line; N]| {
            let (mut line, mut start) = (Line::default(), 0usize);
            for (column, mut cell) in row.into_iter().enumerate() {
                if let Some(columns) = columns.filter(|_| column + 1 == N) {
                    cell = cell.cut(columns.saturating_sub(start).max(MIN_LAST_COLUMN));
                }
                if cell.width() > 0 {
                    let padding = " ".repeat(start.saturating_sub(line.width()));
                    line = line.then(padding).then(cell);
                }
                if widths[column] > 0 {
                    start += widths[column] + GAP;
                }
            }
            line
        };
        self.rows.into_iter().map(lay_out).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown<const N: usize>(table: Table<N>, columns: Option<usize>) -> Vec<String> {
        table.lines(columns).iter().map(|line| line.render(false)).collect()
    }

    #[test]
    fn chinese_text_stays_aligned() {
        let mut table = Table::new(["TOPIC", "TEXT"]);
        table.row(["部署流程", "two\nlines"]);
        table.row(["ci", ""]);
        assert_eq!(shown(table, None), ["TOPIC     TEXT", "部署流程  two lines", "ci"]);
    }

    #[test]
    fn the_last_column_is_cut_to_the_terminal() {
        let mut table = Table::new(["ID", "TEXT"]);
        table.row(["a1".to_owned(), "x".repeat(100)]);
        assert_eq!(shown(table, Some(40))[1], format!("a1  {}…", "x".repeat(35)));
    }
}
