package web

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/timef"
)

// request reads parameters, and keeps the first error.
type request struct {
	*http.Request
	query url.Values
	err   error
}

// maxPlace keeps sums and differences of places within 64 bits.
const maxPlace = 1 << 61

func (r *request) parse(name, text string, least, most int64) int64 {
	number, err := strconv.ParseInt(text, 10, 64)
	if (err != nil || number < least || number > most) && r.err == nil {
		r.err = timef.Errorf(timef.ErrInvalid, "%s must be a whole number from %d to %d, not %q", name, least, most, text)
	}
	return min(max(number, least), most)
}

func (r *request) number(name string, otherwise, least, most int64) int64 {
	if !r.query.Has(name) {
		return otherwise
	}
	return r.parse(name, r.query.Get(name), least, most)
}

// route answers with JSON. An error is {"error": message}.
type route func(*request) (any, error)

func (answer route) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var body []byte
	result, err := answer(&request{Request: r, query: r.URL.Query()})
	if err == nil {
		if body, _ = result.(json.RawMessage); body == nil {
			body, err = json.Marshal(result)
		}
	}
	if err != nil {
		status := http.StatusInternalServerError
		if errors.Is(err, timef.ErrNotFound) {
			status = http.StatusNotFound
		} else if errors.Is(err, timef.ErrInvalid) {
			status = http.StatusBadRequest
		}
		refuse(w, status, explain(err))
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(body) // A browser that has left needs no answer.
}

func refuse(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]string{"error": message})
}

// explain words an error for the page. Of a damaged file it gives the name and the remedy, without the checksums.
func explain(err error) string {
	const remedy = " Restore the dataset or import it again; timeloom verify checks all of its files."
	text := err.Error()
	if before, _, found := strings.Cut(text, ": "+store.ErrMismatch.Error()); found {
		places := strings.Split(before, ": ")
		return "The file " + places[len(places)-1] + " is damaged: it is not the one that was written." + remedy
	}
	if errors.Is(err, timef.ErrFile) {
		return text + "." + remedy
	}
	return text
}

// paging is a page of a list. Pages count from 1, and one past the end is the last.
type paging struct {
	Total int64 `json:"total"`
	Page  int64 `json:"page"`
	Pages int64 `json:"pages"`
	start int64
	end   int64
}

func pageOf(page, size, total int64) paging {
	pages := max((total+size-1)/size, 1)
	page = min(page, pages)
	return paging{total, page, pages, (page - 1) * size, min(page*size, total)}
}
