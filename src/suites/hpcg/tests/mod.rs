mod across_ranks;
mod any_matrix;
mod rules;
