package launch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

// A job is the ranks that a parallel launcher started, which record into one folder.
// They cannot talk to each other, yet the folder must never show two runs:
//
//  1. At its start a rank sets aside its own earlier recording, and those that no rank
//     of this job will replace.
//  2. A rank that has recorded something removes all that was set aside.
//  3. A rank that has not, and sees no other still at work, puts it all back.
type job struct {
	folder     string
	rank, size int  // the size is 0 if the launcher does not tell it
	empty      bool // when this rank gave up, no other had recorded or was at work
}

// currentJob returns nil unless a parallel launcher started this process. The
// collectors find the rank in the same way.
func currentJob() *job {
	launchers := [][2]string{{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"}, {"PMIX_RANK"}, {"PMI_RANK", "PMI_SIZE"}}
	if os.Getenv("SLURM_STEP_ID") != "" { // a batch script has a SLURM_PROCID too
		launchers = append(launchers, [2]string{"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}, [2]string{"SLURM_PROCID", "SLURM_NTASKS"})
	}
	var j *job
	for _, names := range launchers {
		rank, err := strconv.Atoi(os.Getenv(names[0]))
		if err != nil || rank < 0 {
			continue
		}
		if j == nil {
			j = &job{rank: rank}
		}
		if size, _ := strconv.Atoi(os.Getenv(names[1])); rank == j.rank && size > rank {
			j.size = size
			break
		}
	}
	return j
}

// begin claims this rank's name in the folder at path, and makes its folder of parts.
func (j *job) begin(path string) (out *output, err error) {
	if j.folder, err = resolve(path); err != nil {
		return nil, err
	}
	if locked(j.folder) {
		return nil, fmt.Errorf("%s: %w", j.folder, errBusy)
	}
	if err := os.MkdirAll(j.folder, 0o777); err != nil {
		return nil, fmt.Errorf("each rank needs a file in the folder %s: %w", path, err)
	}
	if out, err = claim(filepath.Join(j.folder, fmt.Sprintf("rank-%d.rec", j.rank))); err != nil {
		return nil, err
	}
	out.job = j
	if err = out.beginInPlace(); err == nil {
		err = j.setAsideStale()
	}
	if err != nil {
		out.release()
		return nil, err
	}
	return out, nil
}

// setAsideStale hides the ranks past the job's size, and parts that were no rank's.
func (j *job) setAsideStale() error {
	entries, err := os.ReadDir(j.folder)
	for _, e := range entries {
		path, match := filepath.Join(j.folder, e.Name()), ownName().FindStringSubmatch(e.Name())
		if match == nil {
			continue
		}
		if rank, err := strconv.Atoi(match[1]); err == nil && (j.size == 0 || rank < j.size) {
			continue
		}
		if !locked(path) && replaceable(path) == nil {
			err = errors.Join(err, setAside(path))
		}
	}
	return err
}

// eachEarlier visits what was set aside, with the name that it had.
func (j *job) eachEarlier(entries []fs.DirEntry, visit func(earlier, path string) error) (err error) {
	for _, e := range entries {
		earlier := filepath.Join(j.folder, e.Name())
		if path, ok := unhidden(earlier, earlierSuffix); ok && ownHiddenName().MatchString(e.Name()) {
			if failure := visit(earlier, path); !errors.Is(failure, fs.ErrNotExist) { // another rank was faster
				err = errors.Join(err, failure)
			}
		}
	}
	return err
}

func (j *job) removeEarlier() error {
	if err := j.setAsideStale(); err != nil { // a rank that ended early may have put them back
		return err
	}
	entries, err := os.ReadDir(j.folder)
	return errors.Join(err, j.eachEarlier(entries, func(earlier, _ string) error { return os.RemoveAll(earlier) }))
}

func (j *job) restore() error {
	entries, err := os.ReadDir(j.folder)
	j.empty = !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return ownName().MatchString(e.Name()) })
	if err != nil || slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.IsDir() && ownName().MatchString(e.Name()) }) {
		return err
	}
	return j.eachEarlier(entries, func(earlier, path string) error {
		if _, err := os.Lstat(path); err == nil {
			return nil
		}
		return os.Rename(earlier, path)
	})
}
