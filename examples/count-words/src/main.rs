use std::io::{self, Read};

/// Reads a JSON string, and counts the words between its spaces. A real tool would parse it with serde_json.
fn main() -> io::Result<()> {
    let mut json = String::new();
    io::stdin().read_to_string(&mut json)?;
    let words = json.trim().trim_matches('"').split_whitespace().count();
    println!("{{\"words\":{words}}}");
    Ok(())
}
