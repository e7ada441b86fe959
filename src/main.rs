fn main() -> std::process::ExitCode {
    rmax::command_line()
}
