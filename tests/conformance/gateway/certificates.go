package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"os"
	"time"
)

// issueCertificates makes a root that lasts for this run, writes it to caFile, and returns the
// certificate that each site presents.
func issueCertificates(caFile string) (map[string]*tls.Certificate, error) {
	root, stranger := newAuthority("Test root", nil), newAuthority("Unknown root", nil)
	intermediate := newAuthority("Test intermediate", root)
	tomorrow := time.Now().Add(24 * time.Hour)
	certificates := map[string]*tls.Certificate{}
	for name := range sites {
		switch name {
		case "misnamed.test":
			certificates[name] = newLeaf("other.test", tomorrow, intermediate)
		case "untrusted.test":
			certificates[name] = newLeaf(name, tomorrow, stranger)
		case "expired.test":
			certificates[name] = newLeaf(name, time.Now().Add(-time.Hour), intermediate)
		default:
			certificates[name] = newLeaf(name, tomorrow, intermediate)
		}
	}
	encoded := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Leaf.Raw})
	return certificates, os.WriteFile(caFile, encoded, 0o600)
}

func newAuthority(name string, issuer *tls.Certificate) *tls.Certificate {
	return sign(&x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		NotAfter:              time.Now().Add(24 * time.Hour),
		KeyUsage:              x509.KeyUsageCertSign,
		IsCA:                  true,
		BasicConstraintsValid: true,
	}, issuer)
}

func newLeaf(name string, expiry time.Time, issuer *tls.Certificate) *tls.Certificate {
	leaf := sign(&x509.Certificate{
		DNSNames:    []string{name},
		NotAfter:    expiry,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, issuer)
	leaf.Certificate = append(leaf.Certificate, issuer.Leaf.Raw)
	return leaf
}

// sign gives the template a new key. Without an issuer the certificate signs itself.
func sign(template *x509.Certificate, issuer *tls.Certificate) *tls.Certificate {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore = time.Now().Add(-24 * time.Hour)
	der := must(x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey))
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: must(x509.ParseCertificate(der))}
}

// must is for steps that fail only if a template above is wrong.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
