package text

import (
	"os/exec"
	"testing"
)

func TestShellQuoteKeepsTextInert(t *testing.T) {
	for _, text := range []string{"plain", "", "a b", "$(id)", "`id`", "it's", "a;b|c&d", "*", "~root", "x=y", `\`} {
		out, err := exec.CommandContext(t.Context(), "sh", "-c", "printf %s "+ShellQuote(text)).Output()
		if err != nil || string(out) != text {
			t.Errorf("%q came out of the shell as %q (%v)", text, out, err)
		}
	}
}

func TestExcerptBlanksOutCredentials(t *testing.T) {
	for text, want := range map[string]string{
		"Authorization: Bearer abc.def":            "Authorization: Bearer [redacted]",
		"mount -o user=a,password=hunter2,vers=3":  "mount -o user=a,password=[redacted],vers=3",
		`{"token": "s3cr3t"}`:                      `{"token": "[redacted]"}`,
		"https://me:s3cr3t@example.com/x":          "https://me:[redacted]@example.com/x",
		"bad eyJhbGciOiJSUzI1NiJ9.e30.c2ln here":   "bad [redacted] here",
		"https://10.0.0.1:6443/api: token expired": "https://10.0.0.1:6443/api: token expired",
	} {
		if got := Excerpt(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
