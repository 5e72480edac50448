//! `-v` and `RUST_LOG`.

use tracing_subscriber::EnvFilter;

pub fn start(verbosity: u8) {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| {
        EnvFilter::new(match verbosity {
            0 => "off",
            1 => "shakedown=info",
            2 => "shakedown=debug",
            _ => "shakedown=trace",
        })
    });
    let subscriber = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr);
    subscriber.with_ansi(console::colors_enabled_stderr()).init();
}
