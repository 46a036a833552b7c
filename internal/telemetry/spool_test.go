package telemetry

import (
	"encoding/json"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestALogThatNobodyReadsHoldsNothingUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const written = 1000
		reader, pipe := io.Pipe()
		log, err := NewLogger(pipe, "json", 0)
		if err != nil {
			t.Fatal(err)
		}
		began := time.Now()
		for i := range written {
			log.Info("finding", "number", i, "text", strings.Repeat("x", 4000))
		}
		if waited := time.Since(began); waited > stallTimeout {
			t.Errorf("logging waited for %s", waited)
		}

		var record struct {
			Msg           string
			Number, Count int
		}
		kept := 0
		for records := json.NewDecoder(reader); ; kept++ {
			if err := records.Decode(&record); err != nil {
				t.Fatal(err)
			}
			if record.Msg == "records dropped" {
				break
			}
			if record.Number != kept {
				t.Fatalf("record %d came as number %d", record.Number, kept)
			}
		}
		if kept < 250 || record.Count == 0 || kept+record.Count != written {
			t.Errorf("of %d records, %d were kept and %d counted as dropped", written, kept, record.Count)
		}
	})
}
