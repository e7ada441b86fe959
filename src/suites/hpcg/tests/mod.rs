mod across_ranks;
mod any_matrix;
mod counted_work;
mod rules;
