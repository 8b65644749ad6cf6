//! An explanation as a bug report.

use recanon_text::fenced;

use crate::Explanation;

impl Explanation {
    /// `script` compiles and times the point.
    pub fn markdown(&self, script: &str) -> String {
        let folded = |title: &str, language, code| {
            format!("<details><summary>{title}</summary>\n\n{}\n\n</details>", fenced(language, code))
        };
        let mut head = format!("{}\n{}", self.name(), self.headline());
        if !self.device.is_empty() {
            head += &format!("\n{}, PyTorch {}, Triton {}", self.device, self.torch, self.triton);
        }
        head.extend(self.inductor_config.iter().map(|(name, value)| format!("\n{name}={value}")));
        let title = match self.causes.first() {
            Some(first) => format!("A slow kernel of Inductor's: {}", first.cause.title()),
            None if self.inductor.failure.is_some() => "Inductor fails".into(),
            None => "Inductor's kernels for a graph".into(),
        };
        let mut parts = vec![format!("## {title}"), fenced("text", &head)];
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
