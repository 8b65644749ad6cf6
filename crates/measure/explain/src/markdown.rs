//! An explanation as a bug report.

use recanon_text::fenced;

use crate::Explanation;

impl Explanation {
    /// `script` is the point as `recanon export` writes it.
    pub fn markdown(&self, script: &str) -> String {
        let folded = |title: &str, language, code| {
            format!("<details><summary>{title}</summary>\n\n{}\n\n</details>", fenced(language, code))
        };
        let head = format!("{} on {}, PyTorch {}\n{}", self.name(), self.device, self.torch, self.headline());
        let cause = self.causes.first().map_or("no cause", |it| it.cause.title());
        let mut parts = vec![format!("## A slow kernel of Inductor's: {cause}"), fenced("text", &head)];
        let sections = self.sections(true).into_iter();
        parts.extend(sections.map(|(title, body)| format!("### {title}\n\n{}", fenced("text", &body))));
        parts.push(folded("A script that needs only PyTorch", "python", script));
        for (place, kernel) in self.inductor.kernels.iter().enumerate().filter(|it| !it.1.code.is_empty()) {
            let language = if kernel.name.starts_with("cpp_") { "cpp" } else { "python" };
            parts.push(folded(&format!("Inductor's kernel {place}"), language, &kernel.code));
        }
        parts.join("\n\n")
    }
}
