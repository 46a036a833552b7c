package controlplane

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// authority signs the API server's certificate and those of its clients.
type authority struct {
	cert *x509.Certificate
	key  *ecdsa.PrivateKey
	pem  []byte
}

// keyPair is a certificate and its key, in PEM.
type keyPair struct{ cert, key []byte }

func newAuthority() (*authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	// Backdated, because a guest's clock may lag.
	root, err := cert.NewSelfSignedCACert(cert.Config{CommonName: "pastgrace-test", NotBefore: time.Now().Add(-time.Hour)}, key)
	if err != nil {
		return nil, err
	}
	pem, err := cert.EncodeCertificates(root)
	return &authority{cert: root, key: key, pem: pem}, err
}

func (a *authority) issueServer(addresses ...string) (keyPair, error) {
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "kube-apiserver"}}
	for _, address := range addresses {
		template.IPAddresses = append(template.IPAddresses, net.ParseIP(address))
	}
	// The API server also shows this certificate to kubelets, for logs and exec.
	return a.issue(template, x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth)
}

func (a *authority) issueClient(user string, groups []string) (keyPair, error) {
	return a.issue(&x509.Certificate{Subject: pkix.Name{CommonName: user, Organization: groups}}, x509.ExtKeyUsageClientAuth)
}

func (a *authority) issue(template *x509.Certificate, usages ...x509.ExtKeyUsage) (keyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return keyPair{}, err
	}
	template.NotBefore, template.NotAfter = a.cert.NotBefore, a.cert.NotAfter
	template.KeyUsage, template.ExtKeyUsage = x509.KeyUsageDigitalSignature, usages
	der, err := x509.CreateCertificate(rand.Reader, template, a.cert, key.Public(), a.key)
	if err != nil {
		return keyPair{}, err
	}
	var pair keyPair
	if pair.cert, err = cert.EncodeCertificates(&x509.Certificate{Raw: der}); err != nil {
		return keyPair{}, err
	}
	pair.key, err = keyutil.MarshalPrivateKeyToPEM(key)
	return pair, err
}
