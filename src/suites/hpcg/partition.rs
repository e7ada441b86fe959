//! One rank's part of HPCG's problem: the stencil inside its box, and the entries that reach out of it.

use itertools::Itertools;

use super::domain::{Cuboid, Domain};
use super::multigrid::Level;
use super::plain::PlainMatrix;
use super::problem::{NEIGHBOURS, OFF_DIAGONAL, count_failures};
use super::system::{BorderRow, Halo, Link, System};
use crate::parallel::{Ranks, Team};

impl Domain {
    /// The system whose exact solution is all ones.
    pub fn generate<'a>(self, team: &Team, ranks: &'a dyn Ranks) -> anyhow::Result<System<'a>> {
        let mut system = System {
            ranks,
            halos: self.levels().map(Self::halo).into(),
            ..self.own_box().grid().generate(team)?
        };
        for border in &system.halos[0].rows {
            system.right_side[border.row] += OFF_DIAGONAL * border.entries.len() as f64;
        }
        Ok(system)
    }

    fn halo(self) -> Halo {
        let own = self.own_box();
        let mut halo = Halo::default();
        let mut entries = Vec::new();
        let mut first_ghost = 0;
        for rank in self.neighbours() {
            let theirs = self.box_of(rank);
            let ghosts = theirs.facing(&own);
            let mut sent_rows = Vec::new();
            for position in own.facing(&theirs).positions() {
                let row = own.number_of(position).expect("it is a part of the box");
                sent_rows.push(row);
                let near = Cuboid::around(position).positions();
                let used = near.filter_map(|other| ghosts.number_of(other));
                entries.extend(used.map(|ghost| (row, first_ghost + ghost)));
            }
            let ghosts = ghosts.grid().points();
            first_ghost += ghosts;
            halo.links.push(Link {
                rank,
                sent_rows,
                ghosts,
            });
        }
        entries.sort();
        for of_one_row in entries.chunk_by(|left, right| left.0 == right.0) {
            let with_values = of_one_row.iter().map(|&(_, ghost)| (ghost, OFF_DIAGONAL));
            halo.rows.push(BorderRow {
                row: of_one_row[0].0,
                entries: with_values.collect(),
            });
        }
        halo
    }

    /// How many of this rank's rows are not HPCG's. Every rank must call it.
    pub fn wrong_rows(self, system: &System, levels: &[Level<PlainMatrix>], team: &Team) -> usize {
        let own = self.own_box();
        let mut wrong = own.grid().wrong_rows(system, team);
        for (depth, domain) in self.levels().into_iter().enumerate() {
            wrong += domain.wrong_border_rows(&system.halos[depth], &levels[depth], team);
        }
        wrong += count_failures(own.grid().points(), team, |row| {
            let neighbours = self
                .whole
                .neighbours_of(self.whole.row_at(own.position_of(row)));
            system.right_side[row] == (NEIGHBOURS - neighbours) as f64
        });
        wrong
    }

    /// The ranks exchange their rows' numbers in the whole grid, so this checks who sends what too.
    fn wrong_border_rows(self, halo: &Halo, level: &Level<PlainMatrix>, team: &Team) -> usize {
        let own = self.own_box();
        let whole_row = |row: usize| self.whole.row_at(own.position_of(row));
        level.set_by_row(team, &level.product, |row| whole_row(row) as f64);
        let ghosts = level.border.fetch_ghosts(team, &level.product);

        count_failures(own.grid().points(), team, |row| {
            let found = halo.rows.binary_search_by_key(&row, |border| border.row);
            let entries = found.map_or(&[][..], |index| &halo.rows[index].entries);
            let columns = entries.iter().map(|&(ghost, _)| ghosts[ghost] as usize);
            let is_outside = |column| own.number_of(self.whole.position_of(column)).is_none();
            let expected = self.whole.neighbours_of(whole_row(row)) - own.grid().neighbours_of(row);
            entries.len() == expected
                && entries.iter().all(|&(_, value)| value == OFF_DIAGONAL)
                && columns.clone().all(|column| {
                    is_outside(column) && self.whole.are_neighbours(whole_row(row), column)
                })
                && columns
                    .sorted()
                    .is_sorted_by(|earlier, later| earlier < later)
        })
    }
}
