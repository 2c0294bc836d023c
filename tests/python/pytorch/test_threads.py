from child import run_python


def test_a_new_thread_follows_pytorchs_thread_count():
    started = run_python(
        """
        import os, threading
        os.environ["OMP_NUM_THREADS"] = "4"
        import torch, hotplan.torch

        x = torch.ones(512, 512)

        def count_started_threads():
            before = set(os.listdir("/proc/self/task"))
            hotplan.torch.rms_norm(x, (512,))
            print(len(set(os.listdir("/proc/self/task")) - before))

        for count in 1, 3:
            torch.set_num_threads(count)
            hotplan.torch.rms_norm(x, (512,))
            thread = threading.Thread(target=count_started_threads)
            thread.start()
            thread.join()
        """
    )
    assert started.split() == ["0", "2"]
