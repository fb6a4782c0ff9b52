package viewer

import (
	"cmp"
	"crypto/rand"
	"crypto/subtle"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strconv"
	"strings"
)

// Access says who may use a viewer. The zero Access admits requests for a loopback
// host, on any port so that one can be forwarded.
type Access struct {
	Public bool   // other machines can connect
	token  string // if set, the first element of every path
	name   string // of the host in the address
	port   string
}

// NewAccess returns the Access for a server that was asked to listen on listen and
// is bound to bound. It has a token if that is not a loopback address, or if token
// is set.
func NewAccess(listen string, bound netip.AddrPort, token bool) Access {
	a := Access{Public: !bound.Addr().IsLoopback(), name: hostOf(listen), port: strconv.Itoa(int(bound.Port()))}
	if a.Public || token {
		a.token = rand.Text()
	}
	if a.name == "" || bound.Addr().IsUnspecified() {
		name, _ := os.Hostname() // without one, the address at least works on this machine
		a.name = cmp.Or(strings.ToLower(name), "localhost")
	}
	return a
}

// URL returns the address of the page, with the token if there is one.
func (a Access) URL() string {
	u := url.URL{Scheme: "http", Host: net.JoinHostPort(a.name, a.port), Path: "/"}
	if a.token != "" {
		u.Path += a.token + "/"
	}
	return u.String()
}

func hostOf(address string) string { return strings.ToLower((&url.URL{Host: address}).Hostname()) }

// admitsHost refuses the names of strangers, by which a page from elsewhere could
// have the browser treat this server as its own.
func (a Access) admitsHost(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsLoopback() || a.Public
	}
	return host == "localhost" || host != "" && host == a.name
}

func (a Access) guard(next http.Handler) http.Handler {
	if a.token != "" {
		next = http.StripPrefix("/"+a.token, next)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "+
			"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("Cache-Control", "no-store")
		given, _, more := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		switch {
		case !a.admitsHost(hostOf(r.Host)):
			http.Error(w, "This viewer does not answer to that host name. Use the address that stateline printed.", http.StatusForbidden)
		case a.token != "" && subtle.ConstantTimeCompare([]byte(given), []byte(a.token)) != 1:
			http.Error(w, "This viewer needs its token. Use the whole address that stateline printed.", http.StatusForbidden)
		case a.token != "" && !more:
			http.Redirect(w, r, "/"+a.token+"/", http.StatusFound)
		default:
			next.ServeHTTP(w, r)
		}
	})
}
