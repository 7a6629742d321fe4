// Command dist writes a release to dist/: an archive of the programs in cmd/ for
// each platform named, as in linux/amd64, an archive of the source, and checksums.
// All of them come from the last commit, so that the programs and the runtime match.
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const name = "protoc-gen-cloudevents"

var buildFlags = flag.String("flags", "", "more flags for go build")

func main() {
	log.SetFlags(0)
	flag.Parse()
	if err := release(flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func release(platforms []string) error {
	described, err := run(nil, "git", "describe", "--tags", "--always")
	if err != nil {
		return err
	}
	version := strings.TrimSpace(string(described))
	tree, err := os.MkdirTemp("", name)
	if err != nil {
		return err
	}
	defer os.RemoveAll(tree)
	if err := exportCommit(tree); err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll("dist"), os.Mkdir("dist", 0o777)); err != nil {
		return err
	}
	var checksums bytes.Buffer
	publish := func(suffix string, content []byte) error {
		file := name + "_" + version + "_" + suffix
		fmt.Fprintf(&checksums, "%x  %s\n", sha256.Sum256(content), file)
		log.Print("dist/", file)
		return os.WriteFile(filepath.Join("dist", file), content, 0o666)
	}
	for _, platform := range platforms {
		suffix, content, err := binaryArchive(tree, platform, version)
		if err != nil {
			return err
		}
		if err := publish(suffix, content); err != nil {
			return err
		}
	}
	// Generated code needs the runtime, which a module can take from this archive.
	source, err := run(nil, "git", "archive", "--format=tar.gz", "--prefix="+name+"-source/", "HEAD")
	if err != nil {
		return err
	}
	return errors.Join(publish("source.tar.gz", source), os.WriteFile("dist/checksums.txt", checksums.Bytes(), 0o666))
}

// exportCommit writes the files of the last commit to dir.
func exportCommit(dir string) error {
	changes, err := run(nil, "git", "status", "--porcelain")
	if err != nil {
		return err
	}
	if len(changes) > 0 {
		log.Print("uncommitted changes are left out")
	}
	content, err := run(nil, "git", "archive", "--format=zip", "HEAD")
	if err != nil {
		return err
	}
	files, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return err
	}
	return os.CopyFS(dir, files)
}

func binaryArchive(tree, platform, version string) (suffix string, content []byte, err error) {
	dir, err := os.MkdirTemp("", name)
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(dir)
	goos, goarch, _ := strings.Cut(platform, "/")
	environment := []string{"CGO_ENABLED=0", "GOOS=" + goos, "GOARCH=" + goarch}
	args := append([]string{"build", "-C", tree, "-ldflags", "-s -X main.version=" + version, "-o", dir}, strings.Fields(*buildFlags)...)
	if _, err := run(environment, "go", append(args, "./cmd/...")...); err != nil {
		return "", nil, err
	}
	extension, pack := ".tar.gz", packTar
	if goos == "windows" {
		extension, pack = ".zip", packZip
	}
	var archive bytes.Buffer
	err = pack(&archive, os.DirFS(dir))
	return goos + "_" + goarch + extension, archive.Bytes(), err
}

func packTar(out *bytes.Buffer, files fs.FS) error {
	compressed := gzip.NewWriter(out)
	archive := tar.NewWriter(compressed)
	return errors.Join(archive.AddFS(files), archive.Close(), compressed.Close())
}

func packZip(out *bytes.Buffer, files fs.FS) error {
	archive := zip.NewWriter(out)
	return errors.Join(archive.AddFS(files), archive.Close())
}

func run(environment []string, program string, args ...string) ([]byte, error) {
	command := exec.Command(program, args...)
	command.Env, command.Stderr = append(os.Environ(), environment...), os.Stderr
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", program, args[0], err)
	}
	return output, nil
}
